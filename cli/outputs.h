/* Where results go, and writing them so that a file appears whole or not at all. */
#ifndef CLI_OUTPUTS_H
#define CLI_OUTPUTS_H

#include "options.h"

/* Notes a file that is read, such as a mask, so that no output replaces it. nullptr is allowed. */
void protect_input(const char *path);

/* The path that each input's output goes to; null if `target` is. They last as long as the process.
 *
 * `target` is a folder, which is made, if it is one already or ends with a slash, or if there are
 * several inputs. An output there has its input's name, with `extension` unless that is nullptr.
 * Exits if a path is an input's, or another output's. */
char **plan_outputs(const settings *given, const char *target, const char *extension);

/* plan_outputs for images, whose format a single `target` must name. */
char **plan_pictures(const settings *given, const char *target, const char *extension);

/* For commands whose -o is a picture, unless it is named like the file for --descriptors. */
void plan_picture_and_descriptors(const settings *given, const char *output, const char *npy,
                                  char ***pictures, char ***descriptors);

bool write_file(const char *path, const void *bytes, size_t size, GError **error);

/* Lets files that are being written be finished before a signal such as Ctrl-C ends the process.
 * Call it before any thread starts. */
void finish_writes_on_signals(void);

/* Flushes stdout. If that has ever failed, says so once and returns false. */
bool flush_results(void);

#endif
