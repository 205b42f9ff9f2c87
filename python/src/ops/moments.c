/* tercel.moments, polygon_moments, hu_moments and label_moments. */
#include <string.h>

#include "binding.h"

constexpr int HU_COUNT = 7;

/* The fields of a tc_moment_set that lies `start` bytes into a struct. */
// clang-format off
#define MOMENT(start, name, doc) {#name, doc, (start) + offsetof(tc_moment_set, name), TC_F64, 0}
#define HIGHER_ORDERS(start, prefix, doc)                                             \
    MOMENT(start, prefix##20, doc), MOMENT(start, prefix##11, doc),                   \
    MOMENT(start, prefix##02, doc), MOMENT(start, prefix##30, doc),                   \
    MOMENT(start, prefix##21, doc), MOMENT(start, prefix##12, doc), MOMENT(start, prefix##03, doc)
#define MOMENT_FIELDS(start)                                                          \
    MOMENT(start, m00, "The mass."),                                                  \
    MOMENT(start, m10, "A raw moment."), MOMENT(start, m01, "A raw moment."),         \
    HIGHER_ORDERS(start, m, "A raw moment."),                                         \
    HIGHER_ORDERS(start, mu, "A central moment."),                                    \
    HIGHER_ORDERS(start, nu, "A normalised central moment."),                         \
    {"hu", "Hu's seven invariants.", (start) + offsetof(tc_moment_set, hu), TC_F64, HU_COUNT}
// clang-format on

static const tcpy_field moments_fields[] = {MOMENT_FIELDS(0), {0}};

static tcpy_record moments_record = {
    .name = "tercel.Moments",
    .doc = "Moments up to the third order, under OpenCV's names: m_pq sums I * x**p * y**q.",
    .fields = moments_fields,
    .struct_bytes = sizeof(tc_moment_set),
};

static const tcpy_field regions_fields[] = {
    {"image", "The image's place in the batch.", offsetof(tc_region, image), TC_S64, 0},
    {"label", "The label.", offsetof(tc_region, label), TC_U64, 0},
    {"area", "The number of pixels.", offsetof(tc_region, area), TC_S64, 0},
    {"box", "The bounding box: x, y, width, height.", offsetof(tc_region, x), TC_S32, 4},
    {"centroid", "As (x, y).", offsetof(tc_region, centroid_x), TC_F64, 2},
    {"major_axis", "The length of the ellipse with the same second moments.",
     offsetof(tc_region, major_axis), TC_F64, 0},
    {"minor_axis", "That ellipse's width.", offsetof(tc_region, minor_axis), TC_F64, 0},
    {"orientation", "Radians from the y axis to the major axis, as in scikit-image.",
     offsetof(tc_region, orientation), TC_F64, 0},
    MOMENT_FIELDS(offsetof(tc_region, moments)),
    {0},
};

static tcpy_record regions_record = {
    .name = "tercel.Regions",
    .doc = "A table with a row for each label: each field is an array.",
    .fields = regions_fields,
    .struct_bytes = sizeof(tc_region),
};

TCPY_FUNCTION(moments, "(image, *, binary=False, mask=None, layout=None, out=None, device=None)",
              "Return the Moments of a one-channel image; for a batch, each field is an array.\n"
              "\n"
              "`binary` counts every value but zero as 1. `mask` selects the pixels where it is\n"
              "not zero. `out` is a float64 array of 31 values per image, in the order of the\n"
              "fields; on a GPU, the call does not wait.")
{
    enum { IMAGE, BINARY, MASK, LAYOUT, OUT };
    tc_moments_options options = tc_moments_defaults();
    tcpy_images images, masks;
    tcpy_results results;
    if (!tcpy_read_bool(call, BINARY, &options.binary) || !tcpy_read_images(call, IMAGE, &images) ||
        !tcpy_read_masks(call, MASK, &images, &masks) ||
        !tcpy_prepare_results(call, OUT, &images, &moments_record, &results) ||
        !TCPY_RUN(call,
                  tc_moments_batch(call->ctx, images.batch, masks.batch, &options, results.buffer)))
        return nullptr;
    return tcpy_finish_results(&results);
}

/* Packed doubles on the host, and how many there are. */
static const double *read_host_doubles(tcpy_call *call, int index, tcpy_array *array, size_t *count)
{
    static const double none = 0;
    if (!tcpy_read_packed(call, index, TC_F64, array))
        return nullptr;
    if (array->data.device.backend != TC_CPU) {
        tcpy_blame(call, index, PyExc_ValueError, "must be in host memory");
        return nullptr;
    }
    *count = 1;
    for (int axis = 0; axis < array->ndim; axis++)
        *count *= (size_t)array->shape[axis];
    return *count ? (const double *)((const char *)array->data.data + array->data.offset) : &none;
}

TCPY_FUNCTION(polygon_moments, "(vertices)",
              "Return the Moments of the area inside a polygon, which may wind either way.\n"
              "\n"
              "`vertices` holds (x, y) pairs: (N, 2), or (N, 1, 2) as OpenCV's contours are.")
{
    tcpy_array array;
    size_t count = 0;
    const double *vertices = read_host_doubles(call, 0, &array, &count);
    if (!vertices)
        return nullptr;
    if (count > 0 && (array.ndim < 2 || array.shape[array.ndim - 1] != 2 ||
                      (array.ndim > 2 && array.shape[0] != 1 && array.shape[1] != 1))) {
        tcpy_blame(call, 0, PyExc_ValueError, "must have the shape (N, 2) or (N, 1, 2)");
        return nullptr;
    }
    tc_moment_set moments;
    if (!TCPY_RUN(call, tc_polygon_moments(vertices, count / 2, &moments)))
        return nullptr;
    return tcpy_record_of_struct(&moments_record, &moments);
}

TCPY_FUNCTION(
    hu_moments, "(normalised)",
    "Return Hu's invariants of nu20, nu11, nu02, nu30, nu21, nu12 and nu03, as an array.\n"
    "\n"
    "This is for moments from elsewhere: a Moments record has them as `hu`.")
{
    tcpy_array array, hu;
    size_t count = 0;
    const double *normalised = read_host_doubles(call, 0, &array, &count);
    if (!normalised)
        return nullptr;
    if (count != HU_COUNT) {
        tcpy_blame(call, 0, PyExc_ValueError, "must hold %d values, not %zu", HU_COUNT, count);
        return nullptr;
    }
    tc_moment_set moments = {};
    memcpy((char *)&moments + offsetof(tc_moment_set, nu20), normalised, sizeof moments.hu);
    if (!tcpy_check(tc_hu_moments(&moments)) ||
        !tcpy_new_array(call, array.data.device, TC_F64, TCPY_SHAPE(HU_COUNT), &hu))
        return nullptr;
    memcpy((char *)hu.data.data + hu.data.offset, moments.hu, sizeof moments.hu);
    return Py_NewRef(hu.object);
}

/* The asynchronous form. `out` has room for a number of rows, and `count` receives the true one. */
static PyObject *fill_regions(tcpy_call *call, int out, int count, tc_batch labels,
                              tc_batch intensities)
{
    const int64_t words = (int64_t)(sizeof(tc_region) / sizeof(double));
    tcpy_array room, counter;
    if (!call->arguments[out] || !call->arguments[count]) {
        PyErr_SetString(PyExc_TypeError, "out and count must be given together");
        return nullptr;
    }
    if (!tcpy_read_array(call, out, &room))
        return nullptr;
    const int64_t capacity = room.ndim > 0 ? room.shape[0] : 0;
    if (!tcpy_output_array(call, out, TC_F64, TCPY_SHAPE(capacity, words), &room) ||
        !tcpy_output_array(call, count, TC_S64, TCPY_SHAPE(1), &counter) ||
        !TCPY_RUN(call, tc_label_moments_async(call->ctx, labels, intensities, room.data,
                                               (size_t)capacity, counter.data)))
        return nullptr;
    return tcpy_columns(&regions_record, &room, 0, capacity);
}

TCPY_FUNCTION(
    label_moments, "(labels, intensity=None, *, layout=None, out=None, count=None, device=None)",
    "Return the Regions of a label image: a row for each label above 0, in order.\n"
    "\n"
    "`intensity` weighs the pixels for all but the area and the box. A batch gives one\n"
    "table, in order of `image`.\n"
    "With `out`, a float64 array (capacity, 41), and `count`, an int64 array of one, the\n"
    "table views `out`, and only its first `count` rows are set; on a GPU, the call does\n"
    "not wait. A count above the capacity means no rows, and is enough for a retry.")
{
    enum { LABELS, INTENSITY, LAYOUT, OUT, COUNT };
    tcpy_images labels, intensities;
    if (!tcpy_read_images(call, LABELS, &labels) ||
        !tcpy_read_masks(call, INTENSITY, &labels, &intensities))
        return nullptr;
    if (call->arguments[OUT] || call->arguments[COUNT])
        return fill_regions(call, OUT, COUNT, labels.batch, intensities.batch);
    size_t count = 0;
    tc_storage *regions = tcpy_new_storage(call, (tc_device){TC_CPU, 0});
    if (!regions || !TCPY_RUN(call, tc_label_moments_batch(call->ctx, labels.batch,
                                                           intensities.batch, regions, &count)))
        return nullptr;
    const tcpy_array bytes = tcpy_storage_bytes(regions);
    return tcpy_columns(&regions_record, &bytes, 0, (int64_t)count);
}

static PyMethodDef functions[] = {TCPY_ENTRY(moments),
                                  TCPY_ENTRY(polygon_moments),
                                  TCPY_ENTRY(hu_moments),
                                  TCPY_ENTRY(label_moments),
                                  {0}};
static tcpy_record *const records[] = {&moments_record, &regions_record, nullptr};
const tcpy_part tcpy_moments_part = {functions, records};
