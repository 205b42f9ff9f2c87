/* An image in memory, which tercel sees as a tc_image and libvips as a VipsImage. */
#ifndef CLI_PICTURE_H
#define CLI_PICTURE_H

#include <vips/vips.h>

#include "errors.h"
#include "formats.h"

/* References that g_auto drops at the end of their scope. */
typedef VipsImage *owned_image;
typedef VipsSource *owned_source;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(owned_image, g_object_unref, nullptr)
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(owned_source, g_object_unref, nullptr)

/* Declare one with g_auto(picture) and {0}. A function that fills one frees what it held. */
typedef struct picture {
    tc_image view;   /* packed; colour is RGB */
    VipsImage *vips; /* owns the pixels, and has the colour profile and the resolution */
    bool has_alpha;  /* in the last channel */
    file_facts facts;
} picture;

void picture_clear(picture *p);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(picture, picture_clear)

/* The same pixels, for a second owner. */
picture picture_share(const picture *p);

static inline void *pixels_of(const picture *p)
{
    return p->view.pixels.data;
}

static inline size_t value_count(const picture *p)
{
    return (size_t)p->view.width * (size_t)p->view.height * (size_t)p->view.channels;
}

VipsBandFormat vips_format_of(tc_type type);

/* Gives `p` new, uninitialised pixels. It keeps its other properties, if it has any. */
bool picture_allocate(picture *p, int64_t width, int64_t height, int channels, tc_type type,
                      GError **error);

/* Gives `p` the pixels of a libvips pipeline, which may read p's own. */
bool picture_compute(picture *p, VipsImage *pipeline, GError **error);

/* Gives `p` the colour profile and the resolution of an image. */
void picture_copy_properties(picture *p, VipsImage *from);

/* Refuses a size past --max-pixels. */
bool check_pixels(int64_t width, int64_t height, int64_t max_pixels, GError **error);

#endif
