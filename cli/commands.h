/* The commands. Each gets the arguments from its own name on, and returns the exit status. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

typedef struct command {
    const char *name;
    const char *operands; /* "IMAGE..." */
    const char *summary;
    const char *details; /* for --help, with examples */
    int (*run)(const struct command *self, char **arguments);
} command;

extern const command devices_command, stats_command, moments_command, resize_command, hog_command,
    detect_command, surf_command, register_command;

#endif
