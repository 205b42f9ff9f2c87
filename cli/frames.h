/* A stream of binary PGM or PPM images, as `ffmpeg -f image2pipe -c:v ppm` writes it. libvips reads
 * ahead, so it cannot take one image from a pipe and leave the next. */
#ifndef CLI_FRAMES_H
#define CLI_FRAMES_H

#include <stdio.h>

#include "errors.h"

typedef struct frame_header {
    int32_t width, height;
    int channels;
    tc_type type;
    uint64_t bytes; /* of the pixels that follow */
} frame_header;

/* Skips white space, and says whether anything follows. */
bool has_next_frame(FILE *stream);

bool read_frame_header(FILE *stream, frame_header *header, GError **error);

/* Reads header->bytes, and leaves them in the machine's byte order. */
bool read_frame_pixels(FILE *stream, const frame_header *header, void *pixels, GError **error);

#endif
