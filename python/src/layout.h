/* Between arrays and images: what the axes of an array mean. */
#ifndef TCPY_LAYOUT_H
#define TCPY_LAYOUT_H

#include "core.h"

typedef struct tcpy_layout {
    bool stacked, has_channel_axis, channels_first;
} tcpy_layout;

/* The axes of an array once arranged. Those that it lacks have a length of one. */
enum { TCPY_IMAGES, TCPY_ROWS, TCPY_COLUMNS, TCPY_CHANNELS, TCPY_AXES };

static inline int tcpy_layout_dimensions(tcpy_layout layout)
{
    return 2 + layout.stacked + layout.has_channel_axis;
}

/* "hw", "nchw" and so on. */
const char *tcpy_layout_name(tcpy_layout layout);

/* The array's axis for each of the four; -1 where it has none. */
void tcpy_find_axes(tcpy_layout layout, int axes[TCPY_AXES]);

/* An array by those four axes. Small enough to stay in registers while a long list is read. */
typedef struct tcpy_arranged {
    tc_buffer data;
    tc_type type;
    int64_t shape[TCPY_AXES], strides[TCPY_AXES];
} tcpy_arranged;

tcpy_arranged tcpy_arrange(const tcpy_array *array, tcpy_layout layout);

/* Whether a tc_image can view the images of an array, or else each of their planes. */
bool tcpy_is_viewable(const tcpy_arranged *arranged, bool as_planes);

/* Adds the images of a viewable array to `images->batch`; or their planes, if `images->planes`.
 * `arrays` is how many arrays the argument has in all, each with as many images. */
bool tcpy_append_images(tcpy_call *call, const tcpy_arranged *arranged, size_t arrays,
                        tcpy_images *images);

/* Reads the `out` argument that goes with `inputs`, refusing what an input would have copied. */
bool tcpy_read_outputs(tcpy_call *call, int index, const tcpy_images *inputs, tcpy_images *outputs);

#endif
