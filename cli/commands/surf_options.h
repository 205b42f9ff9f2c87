/* The SURF options that `surf` and `register` share. */
#ifndef CLI_COMMANDS_SURF_OPTIONS_H
#define CLI_COMMANDS_SURF_OPTIONS_H

#include "options.h"
#include "picture.h"

/* Roughly, with descriptors, on one CPU thread. */
#define SURF_NANOSECONDS_PER_PIXEL 100

/* parse_options, with SURF's after the command's own. */
const settings *parse_surf_options(const command *self, char **arguments, const GOptionEntry *own,
                                   tc_surf_options *surf);

/* Leaves a picture as SURF takes it. */
bool prepare_for_surf(picture *p, GError **error);

#endif
