/* Decoding. A picture comes upright, as grey or RGB, with its stored depth and any alpha. */
#ifndef CLI_LOAD_H
#define CLI_LOAD_H

#include "options.h"
#include "picture.h"

void start_libvips(const char *program);

bool load_picture(const char *path, const settings *given, picture *out, GError **error);

/* Loads and prepares an image that all the work depends on, such as a mask, or exits. No output
 * will replace it. --page applies if it has several. A null path gives an empty picture. */
picture load_companion(const char *path, const settings *given,
                       bool (*prepare)(picture *p, GError **error));

/* Width x height from the header; 0 if that cannot be read. */
double pixels_in_file(const char *path);

/* The next frame of a stream that has one. */
bool load_frame(FILE *stream, const settings *given, picture *out, GError **error);

#endif
