#include "ops/surf.h"

#define KEYPOINT_WORDS ((int64_t)(sizeof(tc_keypoint) / sizeof(float)))

static bool is_given(const tcpy_call *call, int index)
{
    return call->arguments[index] || TCPY_REFUSE(call, index, PyExc_TypeError, "must be given");
}

bool tcpy_read_surf_options(tcpy_call *call, tc_surf_options *options)
{
    *options = tc_surf_defaults();
    int64_t limit = 0;
    if (!tcpy_read_float(call, THRESHOLD, &options->threshold) ||
        !tcpy_read_int(call, OCTAVES, &options->octaves) ||
        !tcpy_read_int(call, LAYERS, &options->layers) ||
        !tcpy_read_bool(call, EXTENDED, &options->extended) ||
        !tcpy_read_bool(call, UPRIGHT, &options->upright) ||
        !tcpy_read_int64(call, LIMIT, &limit) || !tcpy_read_float(call, LOW, &options->range.low) ||
        !tcpy_read_float(call, HIGH, &options->range.high) ||
        !tcpy_read_order(call, ORDER, &options->order))
        return false;
    if (call->arguments[LIMIT] && limit < 1)
        return TCPY_REFUSE(call, LIMIT, PyExc_ValueError, "must be at least 1, or None");
    options->limit = (size_t)limit;
    return true;
}

/* Results beside the input. The call owns their storage, and the library fills a copy of it. */
typedef struct results {
    tc_storage *keypoints, *descriptors;
    tc_features features;
    size_t *counts;
} results;

static bool prepare_results(tcpy_call *call, const tcpy_images *images, results *out)
{
    if (!(out->keypoints = tcpy_new_storage(call, call->place)) ||
        !(out->descriptors = tcpy_new_storage(call, call->place)) ||
        !(out->counts = tcpy_allocate(call, images->batch.count, sizeof *out->counts)))
        return false;
    out->features = (tc_features){.keypoints = *out->keypoints, .descriptors = *out->descriptors};
    return true;
}

static PyObject *features_of_image(const results *all, int64_t first, int64_t count)
{
    const tcpy_array keypoints = tcpy_storage_bytes(all->keypoints);
    const int64_t offset = first * (int64_t)sizeof(tc_keypoint), length = all->features.length;
    PyObject *reals = tcpy_view(&keypoints, offset, TC_F32, TCPY_SHAPE(count, KEYPOINT_WORDS));
    PyObject *integers =
        reals ? tcpy_view(&keypoints, offset, TC_S32, TCPY_SHAPE(count, KEYPOINT_WORDS)) : nullptr;
    if (!integers || length == 0)
        return Py_BuildValue("NNO", reals, integers, Py_None);
    const tcpy_array descriptors = tcpy_storage_bytes(all->descriptors);
    return Py_BuildValue("NNN", reals, integers,
                         tcpy_view(&descriptors, first * length * (int64_t)sizeof(float), TC_F32,
                                   TCPY_SHAPE(count, length)));
}

/* A tuple for one image, or a list of them. */
static PyObject *finish_results(results *all, const tcpy_images *images, bool succeeded)
{
    *all->keypoints = all->features.keypoints;
    *all->descriptors = all->features.descriptors;
    if (!succeeded)
        return nullptr;
    if (images->form == TCPY_SINGLE)
        return features_of_image(all, 0, (int64_t)all->features.count);
    PyObject *list = PyList_New((Py_ssize_t)images->batch.count);
    int64_t first = 0;
    for (size_t i = 0; list && i < images->batch.count; i++) {
        PyObject *item = features_of_image(all, first, (int64_t)all->counts[i]);
        if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0)
            Py_CLEAR(list);
        first += (int64_t)all->counts[i];
    }
    return list;
}

TCPY_FUNCTION(find, "(" COMMON "mask=None, describe=False, layout=None, device=None)",
              "Each image's keypoints as floats and as integers, and its descriptors or None.")
{
    enum { MASK = AFTER_OPTIONS, DESCRIBE };
    tc_surf_options options;
    tcpy_images images, masks;
    bool describe = false;
    results out;
    if (!tcpy_read_surf_options(call, &options) || !tcpy_read_images(call, IMAGE, &images) ||
        !tcpy_read_masks(call, MASK, &images, &masks) ||
        !tcpy_read_bool(call, DESCRIBE, &describe) || !prepare_results(call, &images, &out))
        return nullptr;
    const bool succeeded = TCPY_RUN(
        call, (describe ? tc_surf_extract_batch : tc_surf_detect_batch)(
                  call->ctx, images.batch, masks.batch, &options, &out.features, out.counts));
    return finish_results(&out, &images, succeeded);
}

/* Whether `counts` shares the rows of `keypoints` out among the images. */
static bool read_counts(tcpy_call *call, int index, const tcpy_array *keypoints, size_t images,
                        size_t *counts)
{
    tcpy_array given;
    if (!tcpy_read_packed(call, index, TC_S64, &given))
        return false;
    if (given.data.device.backend != TC_CPU || given.ndim != 1 || (size_t)given.shape[0] != images)
        return TCPY_REFUSE(call, AFTER_OPTIONS, PyExc_ValueError, "must be one set for each image");
    const int64_t *values = (const int64_t *)((const char *)given.data.data + given.data.offset);
    int64_t left = keypoints->shape[0];
    for (size_t i = 0; i < images; i++) {
        if (values[i] < 0 || values[i] > left)
            return TCPY_REFUSE(call, index, PyExc_ValueError, "exceed the keypoints");
        left -= values[i];
        counts[i] = (size_t)values[i];
    }
    return true;
}

TCPY_FUNCTION(describe, "(" COMMON "keypoints=None, counts=None, layout=None, device=None)",
              "As find, for the (N, 7) keypoints given, of which `counts` belong to each image.")
{
    enum { KEYPOINTS = AFTER_OPTIONS, COUNTS };
    tc_surf_options options;
    tcpy_images images;
    tcpy_array keypoints;
    results out;
    if (!tcpy_read_surf_options(call, &options) || !tcpy_read_images(call, IMAGE, &images) ||
        !is_given(call, KEYPOINTS) || !is_given(call, COUNTS) ||
        !tcpy_read_packed(call, KEYPOINTS, TC_F32, &keypoints))
        return nullptr;
    if (keypoints.ndim != 2 || keypoints.shape[1] != KEYPOINT_WORDS) {
        tcpy_blame(call, KEYPOINTS, PyExc_ValueError, "must have the shape (count, 7)");
        return nullptr;
    }
    if (!prepare_results(call, &images, &out) ||
        !read_counts(call, COUNTS, &keypoints, images.batch.count, out.counts))
        return nullptr;
    const bool succeeded =
        TCPY_RUN(call, tc_surf_describe_batch(call->ctx, images.batch, keypoints.data, &options,
                                              &out.features, out.counts));
    return finish_results(&out, &images, succeeded);
}

TCPY_FUNCTION(find_into,
              "(" COMMON "mask=None, capacity=0, keypoints=None, descriptors=None, counts=None, "
              "layout=None, device=None)",
              "As find, into the arrays given. Without descriptors, it finds keypoints only.")
{
    enum { MASK = AFTER_OPTIONS, CAPACITY, KEYPOINTS, DESCRIPTORS, COUNTS };
    tc_surf_options options;
    tcpy_images images, masks;
    int64_t capacity = 0;
    tcpy_array keypoints, descriptors = {}, counts;
    if (!tcpy_read_surf_options(call, &options) || !tcpy_read_images(call, IMAGE, &images) ||
        !tcpy_read_masks(call, MASK, &images, &masks) ||
        !tcpy_read_int64(call, CAPACITY, &capacity) || !is_given(call, KEYPOINTS) ||
        !is_given(call, COUNTS) ||
        !tcpy_output_array(call, KEYPOINTS, TC_F32, TCPY_SHAPE(capacity, KEYPOINT_WORDS),
                           &keypoints) ||
        (call->arguments[DESCRIPTORS] &&
         !tcpy_output_array(call, DESCRIPTORS, TC_F32,
                            TCPY_SHAPE(capacity, options.extended ? 128 : 64), &descriptors)) ||
        !tcpy_output_array(call, COUNTS, TC_S32, TCPY_SHAPE((int64_t)images.batch.count),
                           &counts) ||
        !TCPY_RUN(call, tc_surf_extract_into(call->ctx, images.batch, masks.batch, &options,
                                             (size_t)capacity, keypoints.data, descriptors.data,
                                             counts.data)))
        return nullptr;
    Py_RETURN_NONE;
}

TCPY_FUNCTION(value_range, "(image, layout=None, device=None)", "tercel.Surf.range_of.")
{
    tcpy_images images;
    tc_range range;
    if (!tcpy_read_images(call, 0, &images) ||
        !TCPY_RUN(call, tc_surf_range(call->ctx, images.batch, &range)))
        return nullptr;
    return Py_BuildValue("dd", (double)range.low, (double)range.high);
}

static PyMethodDef functions[] = {
    TCPY_ENTRY(find), TCPY_ENTRY(describe), TCPY_ENTRY(find_into), TCPY_ENTRY(value_range), {0}};
const tcpy_part tcpy_surf_part = {functions, nullptr};
