/* Encoding. */
#ifndef CLI_SAVE_H
#define CLI_SAVE_H

#include "picture.h"

#define DEFAULT_QUALITY 95

/* In the format that the path's extension names, else in the one that the picture came from.
 * Refuses a format that would lose depth or transparency. `quality` is for JPEG and WebP. */
bool save_picture(const picture *p, const char *path, int quality, GError **error);

#endif
