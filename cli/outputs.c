#include "outputs.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "formats.h"

/* ---- Planning ---- */

/* From the identity of each file that is read or written, to a phrase about it. */
static GHashTable *claims;

/* One text for a file, by whichever path or link it is reached. A file that does not exist yet is
 * known by its folder and its name. */
static char *identity_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return g_strdup_printf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    if (stat(folder, &status) != 0)
        return nullptr;
    return g_strdup_printf("%ju:%ju/%s", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino, name);
}

/* Takes both texts. */
static void claim(char *identity, char *phrase)
{
    if (!claims)
        claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_hash_table_replace(claims, identity, phrase);
}

void protect_input(const char *path)
{
    char *identity = path ? identity_of(path) : nullptr;
    if (identity)
        claim(identity, g_strconcat("the input ", path, nullptr));
}

static void claim_output(const char *path, const char *input)
{
    char *identity = identity_of(path);
    if (!identity)
        give_up("%s: its folder does not exist", path);
    const char *taken = claims ? g_hash_table_lookup(claims, identity) : nullptr;
    if (taken)
        wrong_call("%s, the output for %s, would replace %s", path, input, taken);
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        wrong_call("%s is not a regular file", path);
    claim(identity, g_strconcat("an output for ", input, nullptr));
}

static char *path_in_folder(const char *folder, const char *input, const char *extension)
{
    g_autofree char *name = g_path_get_basename(input);
    if (!extension)
        return g_build_filename(folder, name, nullptr);
    char *dot = strrchr(name, '.');
    if (dot && dot != name)
        *dot = '\0';
    g_autofree char *renamed = g_strconcat(name, ".", extension, nullptr);
    return g_build_filename(folder, renamed, nullptr);
}

static bool names_folder(const char *target)
{
    return g_str_has_suffix(target, "/") || g_file_test(target, G_FILE_TEST_IS_DIR);
}

char **plan_outputs(const settings *given, const char *target, const char *extension)
{
    if (!target)
        return nullptr;
    if (given->several && !names_folder(target) &&
        (format_of_name(target) || g_str_has_suffix(target, ".npy")))
        wrong_call("several inputs need a folder for their outputs, but %s names a file", target);
    const bool into_folder = given->several || names_folder(target);
    if (into_folder && g_mkdir_with_parents(target, 0777) != 0)
        give_up("%s: cannot make the folder: %s", target, g_strerror(errno));
    for (size_t i = 0; i < given->input_count; i++)
        protect_input(given->inputs[i]);
    char **paths = g_new0(char *, given->input_count + 1);
    for (size_t i = 0; i < given->input_count; i++) {
        paths[i] =
            into_folder ? path_in_folder(target, given->inputs[i], extension) : g_strdup(target);
        claim_output(paths[i], given->inputs[i]);
    }
    return paths;
}

char **plan_pictures(const settings *given, const char *target, const char *extension)
{
    if (target && !given->several && !names_folder(target) && !format_of_name(target))
        wrong_call("%s must end in .png, .jpg, .tif, .webp or .pnm; or in / for a folder", target);
    return plan_outputs(given, target, extension);
}

void plan_picture_and_descriptors(const settings *given, const char *output, const char *npy,
                                  char ***pictures, char ***descriptors)
{
    const bool output_is_npy = output && !npy && g_str_has_suffix(output, ".npy");
    *pictures = plan_pictures(given, output_is_npy ? nullptr : output, "png");
    *descriptors = plan_outputs(given, output_is_npy ? output : npy, "npy");
}

/* ---- Writing ---- */

/* Shared by writers, and taken for good by a signal. */
static GRWLock writing;
static int is_ending;

bool write_file(const char *path, const void *bytes, size_t size, GError **error)
{
    while (g_atomic_int_get(&is_ending))
        g_usleep(G_USEC_PER_SEC);
    /* GLib writes a temporary file beside it, and then renames or removes that. */
    const GFileSetContentsFlags flags =
        G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING;
    g_autoptr(GError) cause = nullptr;
    g_rw_lock_reader_lock(&writing);
    const bool written = g_file_set_contents_full(path, bytes, (gssize)size, flags, 0666, &cause);
    g_rw_lock_reader_unlock(&writing);
    if (written)
        return true;
    /* Its message names the temporary file, and ends with the system's words. */
    const char *colon = strrchr(cause->message, ':');
    return FAIL(error, "cannot write %s%s", path, colon ? colon : "");
}

static void *await_signal(void *signals)
{
    int received = 0;
    sigwait(signals, &received);
    g_atomic_int_set(&is_ending, TRUE);
    g_rw_lock_writer_lock(&writing);
    pthread_sigmask(SIG_UNBLOCK, signals, nullptr);
    raise(received);
    return nullptr;
}

void finish_writes_on_signals(void)
{
    /* These two become errors of the write that causes them. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    static sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        struct sigaction action;
        if (sigaction(endings[i], nullptr, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, endings[i]);
    }
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    g_thread_unref(g_thread_new("signals", await_signal, &signals));
}

bool flush_results(void)
{
    static bool has_failed;
    if (!has_failed && (fflush(stdout) != 0 || ferror(stdout))) {
        has_failed = true;
        if (errno != EPIPE) /* a reader such as `head` has all that it wants */
            say("cannot write the results: %s", g_strerror(errno));
    }
    return !has_failed;
}
