/* The tercel command. A command parses its options (options.h) and hands a function to the batch
 * (batch.h), which calls it for each decoded image, on threads, and prints what it reports. */
#include <stdio.h>
#include <stdlib.h>

#include "commands.h"
#include "load.h"
#include "outputs.h"

static const command *const commands[] = {
    &devices_command, &stats_command,    &moments_command,
    &resize_command,  &hog_command,      &detect_command,
#ifndef TC_WITHOUT_SURF
    &surf_command,    &register_command,
#endif
};

static void print_help(FILE *stream)
{
    fputs("Usage: tercel COMMAND [OPTION...] FILE...\n\nCommands:\n", stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(stream, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'tercel COMMAND --help' lists a command's options, and 'tercel --version' the version."
          "\n\nExample:\n  tercel detect street.jpg -o people.png\n",
          stream);
}

static int dispatch(char **argv)
{
    const char *name = argv[1];
    if (!name) {
        print_help(stderr);
        return EXIT_WRONG_CALL;
    }
    if (g_str_equal(name, "--help") || g_str_equal(name, "-h") || g_str_equal(name, "help")) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (g_str_equal(name, "--version")) {
        printf("tercel %s (libvips %s)\n", tc_version(), vips_version_string());
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(name, commands[i]->name)) {
            finish_writes_on_signals();
            start_libvips(argv[0]);
            return commands[i]->run(commands[i], argv + 1);
        }
    }
    g_set_prgname("tercel");
    wrong_call("'%s' is not a command", name);
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    const int status = dispatch(argv);
    return flush_results() ? status : EXIT_FAILURE;
}
