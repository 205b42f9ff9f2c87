#include "ops/boxes.h"

#include <stddef.h>

tcpy_record tcpy_detections_record = {
    .name = "tercel.Detections",
    .doc = "Boxes and their scores, in host memory.",
    .fields = (const tcpy_field[]){{"boxes", "(N, 4) int32: x, y, width and height",
                                    offsetof(tc_box, x), TC_S32, 4},
                                   {"scores", "(N,) float64", offsetof(tc_box, score), TC_F64, 0},
                                   {0}},
    .struct_bytes = sizeof(tc_box),
};

bool tcpy_read_grouping(tcpy_call *call, int first, tc_grouping *grouping)
{
    static const char *const methods[] = {[TC_GROUP_CLUSTERS] = "clusters",
                                          [TC_GROUP_RECTANGLES] = "rectangles",
                                          [TC_GROUP_MEAN_SHIFT] = "mean_shift",
                                          [TC_GROUP_SUPPRESS] = "nms",
                                          [TC_GROUP_NONE] = "none",
                                          nullptr};
    int method = TC_GROUP_CLUSTERS;
    *grouping = tc_grouping_defaults();
    if (!tcpy_read_choice(call, first, methods, &method))
        return false;
    grouping->method = (tc_grouping_method)method;
    return tcpy_read_double(call, first + 1, &grouping->threshold) &&
           tcpy_read_double(call, first + 2, &grouping->eps) &&
           tcpy_read_double(call, first + 3, &grouping->overlap);
}

static bool read_rows(tcpy_call *call, int index, tc_type type, int64_t length, tcpy_array *array)
{
    if (!tcpy_read_packed(call, index, type, array))
        return false;
    if (array->data.device.backend != TC_CPU)
        return TCPY_REFUSE(call, index, PyExc_ValueError, "must be in host memory");
    const bool is_empty = array->ndim > 0 && array->shape[0] == 0;
    if (is_empty ||
        (array->ndim == 2 ? array->shape[1] == length : array->ndim == 1 && length == 1))
        return true;
    return TCPY_REFUSE(call, index, PyExc_ValueError, "must have the shape %s",
                       length == 1 ? "(count,)" : "(count, 4)");
}

static const void *values_of(const tcpy_array *array)
{
    return (const char *)array->data.data + array->data.offset;
}

/* Copies the first two arguments into storage, as tc_box. */
static bool read_boxes(tcpy_call *call, tc_storage *storage, size_t *count)
{
    enum { BOXES, SCORES };
    tcpy_array boxes, scores = {};
    const bool scored = call->arguments[SCORES];
    if (!read_rows(call, BOXES, TC_S32, 4, &boxes) ||
        (scored && !read_rows(call, SCORES, TC_F64, 1, &scores)))
        return false;
    if (scored && scores.shape[0] != boxes.shape[0])
        return TCPY_REFUSE(call, SCORES, PyExc_ValueError, "must be as many as the boxes");
    *count = (size_t)boxes.shape[0];
    if (!tcpy_check(tc_storage_reserve(call->ctx, storage, *count * sizeof(tc_box))))
        return false;
    for (size_t i = 0; i < *count; i++) {
        const int32_t *row = (const int32_t *)values_of(&boxes) + 4 * i;
        const double score = scored ? ((const double *)values_of(&scores))[i] : 1;
        ((tc_box *)storage->buffer.data)[i] = (tc_box){row[0], row[1], row[2], row[3], score};
    }
    return true;
}

TCPY_FUNCTION(
    group_boxes, "(boxes, scores=None, *, method='clusters', threshold=2, eps=0.2, overlap=0.3)",
    "Merge boxes, rows of x, y, width and height, that show the same object.\n\n"
    "'clusters' averages each set of more than `threshold` similar boxes, and gives it\n"
    "the best score; 'rectangles' does so as cv2.groupRectangles, and gives it the count.\n"
    "'nms' keeps the best of boxes whose intersection over union exceeds `overlap`.")
{
    enum { GROUPING = 2 };
    tc_grouping grouping;
    size_t count = 0;
    tc_storage *storage = tcpy_new_storage(call, (tc_device){TC_CPU, 0});
    if (!storage || !tcpy_read_grouping(call, GROUPING, &grouping) ||
        !read_boxes(call, storage, &count) ||
        !TCPY_RUN(call, tc_group_boxes(call->ctx, &grouping, storage->buffer.data, &count)))
        return nullptr;
    const tcpy_array bytes = tcpy_storage_bytes(storage);
    return tcpy_columns(&tcpy_detections_record, &bytes, 0, (int64_t)count);
}

static PyMethodDef functions[] = {TCPY_ENTRY(group_boxes), {0}};
static tcpy_record *const records[] = {&tcpy_detections_record, nullptr};
const tcpy_part tcpy_boxes_part = {functions, records};
