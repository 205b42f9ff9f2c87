#include "load.h"

#include <errno.h>
#include <sys/stat.h>

#include "convert.h"
#include "frames.h"
#include "outputs.h"

/* libvips collects every thread's messages in one buffer. So a load that fails is repeated alone,
 * to learn its own cause. */
static GRWLock loading;

/* Some of libtiff's decoders only warn of damage. They run on the thread that wants the pixels. */
static thread_local const char *damage;

static void note_warning(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
                         const char *message, G_GNUC_UNUSED void *data)
{
    static const char *const signs[] = {"Corrupt JPEG data", "Premature", "buffer overrun",
                                        "Line length mismatch"};
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        damage = strstr(message, signs[i]) ? signs[i] : damage;
}

void start_libvips(const char *program)
{
    /* Its modules take a third of the start-up to load, and hold no format that is read here. */
    g_setenv("VIPSHOME", "/dev/null", TRUE);
    g_log_set_handler("VIPS", G_LOG_LEVEL_WARNING, note_warning, nullptr);
    if (VIPS_INIT(program) != 0)
        give_up("libvips does not start: %s", vips_error_buffer());
    /* No image is used twice, and the threads here each take a whole one. */
    vips_cache_set_max(0);
    vips_concurrency_set(1);
}

typedef struct opened_file {
    GMappedFile *contents;
    file_facts facts;
} opened_file;

static void close_file(opened_file *file)
{
    g_clear_pointer(&file->contents, g_mapped_file_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(opened_file, close_file)

/* libvips is given the contents, never the name, in which it would look for options. */
static bool open_file(const char *path, opened_file *file, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return FAIL(error, "%s", g_strerror(errno));
    if (!S_ISREG(status.st_mode))
        return FAIL(error, "not a regular file");
    if (status.st_size == 0)
        return FAIL(error, "the file is empty");
    file->contents = g_mapped_file_new(path, FALSE, error);
    if (!file->contents)
        return false;
    file->facts = inspect_file((const uint8_t *)g_mapped_file_get_contents(file->contents),
                               g_mapped_file_get_length(file->contents));
    if (file->facts.flaw)
        return FAIL(error, "%s", file->facts.flaw);
    return file->facts.format || FAIL(error, "not a " FORMAT_NAMES " image");
}

/* Reads the header. The pixels follow when they are asked for, from top to bottom. */
static bool open_page(const opened_file *file, int page, VipsImage **image, GError **error)
{
    g_auto(owned_source) source = vips_source_new_from_memory(
        g_mapped_file_get_contents(file->contents), g_mapped_file_get_length(file->contents));
    const char *page_option = file->facts.format->has_pages ? "page" : nullptr;
    g_clear_object(image);
    if (source &&
        vips_call(file->facts.format->loader, source, image, "access", VIPS_ACCESS_SEQUENTIAL,
                  "fail_on", VIPS_FAIL_ON_WARNING, page_option, page, nullptr) == 0)
        return true;
    vips_succeeded(-1, error);
    g_prefix_error(error, "damaged or unsupported %s: ", file->facts.format->name);
    return false;
}

/* ImageJ gives a large stack one page, and the number of images in that page's description. */
static bool is_imagej_stack(VipsImage *image)
{
    const char *text = nullptr;
    if (!vips_image_get_typeof(image, VIPS_META_IMAGEDESCRIPTION) ||
        vips_image_get_string(image, VIPS_META_IMAGEDESCRIPTION, &text) != 0)
        return false;
    return g_str_has_prefix(text, "ImageJ=") && strstr(text, "\nimages=") &&
           !strstr(text, "\nimages=1\n");
}

static bool choose_page(const opened_file *file, int page, bool may_be_single, VipsImage **image,
                        GError **error)
{
    if (!open_page(file, 0, image, error))
        return false;
    const int pages = vips_image_get_n_pages(*image);
    if ((file->facts.has_hidden_pages || (pages == 1 && is_imagej_stack(*image))) && page != 0)
        return FAIL(error, "it holds several frames; --page 0 reads the first");
    if (pages > 1 && page < 0)
        return FAIL(error, "it holds %d pages; choose one with --page 0 to %d", pages, pages - 1);
    if (page <= 0 || (pages == 1 && may_be_single))
        return true;
    if (page >= pages)
        return FAIL(error, "it has no page %d; the last is %d", page, pages - 1);
    return open_page(file, page, image, error);
}

static bool turn_upright(picture *p, int orientation, GError **error)
{
    if (orientation <= 1)
        return true;
    g_auto(owned_image) upright = nullptr;
    vips_image_set_int(p->vips, VIPS_META_ORIENTATION, orientation);
    return vips_succeeded(vips_autorot(p->vips, &upright, nullptr), error) &&
           picture_compute(p, upright, error);
}

static bool read_pixels(VipsImage *image, picture *out, GError **error)
{
    damage = nullptr;
    return picture_compute(out, image, error) && (!damage || FAIL(error, "%s", damage));
}

static bool decode(const opened_file *file, const settings *given, bool may_be_single, picture *out,
                   GError **error)
{
    g_auto(owned_image) stored = nullptr;
    g_auto(owned_image) image = nullptr;
    if (!choose_page(file, given->page, may_be_single, &stored, error) ||
        !check_pixels(stored->Xsize, stored->Ysize, given->max_pixels, error) ||
        !vips_succeeded(as_grey_or_rgb(stored, &image), error))
        return false;
    picture_clear(out);
    if (!read_pixels(image, out, error)) {
        g_prefix_error(error, "cannot decode the %s: ", file->facts.format->name);
        return false;
    }
    picture_copy_properties(out, image);
    out->has_alpha = !file->facts.has_extra_data && vips_image_hasalpha(image) &&
                     (image->Bands == 2 || image->Bands == 4);
    out->facts = file->facts;
    return turn_upright(out, vips_image_get_orientation(stored), error);
}

static bool load(const char *path, const settings *given, bool may_be_single, picture *out,
                 GError **error)
{
    g_auto(opened_file) file = {};
    if (!open_file(path, &file, error))
        return false;
    g_rw_lock_reader_lock(&loading);
    bool loaded = decode(&file, given, may_be_single, out, nullptr);
    g_rw_lock_reader_unlock(&loading);
    if (loaded)
        return true;
    g_rw_lock_writer_lock(&loading);
    vips_error_clear();
    loaded = decode(&file, given, may_be_single, out, error);
    g_rw_lock_writer_unlock(&loading);
    return loaded;
}

bool load_picture(const char *path, const settings *given, picture *out, GError **error)
{
    return load(path, given, false, out, error);
}

picture load_companion(const char *path, const settings *given,
                       bool (*prepare)(picture *p, GError **error))
{
    picture loaded = {};
    g_autoptr(GError) error = nullptr;
    protect_input(path);
    if (path && !(load(path, given, true, &loaded, &error) && prepare(&loaded, &error)))
        give_up("%s: %s", path, error->message);
    return loaded;
}

double pixels_in_file(const char *path)
{
    g_auto(opened_file) file = {};
    g_auto(owned_image) image = nullptr;
    if (!open_file(path, &file, nullptr) || !open_page(&file, 0, &image, nullptr))
        return 0;
    return (double)image->Xsize * image->Ysize;
}

bool load_frame(FILE *stream, const settings *given, picture *out, GError **error)
{
    frame_header header;
    return read_frame_header(stream, &header, error) &&
           check_pixels(header.width, header.height, given->max_pixels, error) &&
           picture_allocate(out, header.width, header.height, header.channels, header.type,
                            error) &&
           read_frame_pixels(stream, &header, pixels_of(out), error);
}
