#include "binding.h"

/* Either a size, or factors, or neither if `out` gives the size. */
typedef struct request {
    tc_resize_options options;
    bool has_size, has_factors;
    int64_t width, height;
} request;

static bool resized_geometry(const tc_image *src, const void *argument, tc_image *dst)
{
    const request *wanted = argument;
    dst->channels = src->channels;
    dst->type = src->type;
    if (wanted->has_factors)
        return tcpy_check(tc_resize_area_size(src, &wanted->options, &dst->width, &dst->height));
    if (wanted->has_size) {
        dst->width = wanted->width;
        dst->height = wanted->height;
    }
    return true;
}

enum { IMAGE, WIDTH, HEIGHT, FX, FY, LAYOUT, OUT };

static bool read_request(tcpy_call *call, request *wanted)
{
    PyObject *const *given = call->arguments;
    *wanted = (request){.options = tc_resize_defaults(),
                        .has_size = given[WIDTH] || given[HEIGHT],
                        .has_factors = given[FX] || given[FY]};
    const bool by_size = given[WIDTH] && given[HEIGHT] && !wanted->has_factors;
    const bool by_factors = given[FX] && given[FY] && !wanted->has_size;
    if (!by_size && !by_factors && (wanted->has_size || wanted->has_factors || !given[OUT])) {
        PyErr_SetString(PyExc_TypeError,
                        "resize_area() takes width and height, or fx and fy, or only out");
        return false;
    }
    if (!tcpy_read_int64(call, WIDTH, &wanted->width) ||
        !tcpy_read_int64(call, HEIGHT, &wanted->height) ||
        !tcpy_read_double(call, FX, &wanted->options.fx) ||
        !tcpy_read_double(call, FY, &wanted->options.fy))
        return false;
    if (by_size && (wanted->width < 1 || wanted->height < 1))
        return TCPY_REFUSE(call, wanted->width < 1 ? WIDTH : HEIGHT, PyExc_ValueError,
                           "must be at least 1");
    return true;
}

TCPY_FUNCTION(
    resize_area,
    "(image, *, width=None, height=None, fx=None, fy=None, layout=None, out=None, "
    "device=None)",
    "Resize by averaging over each output pixel's area, as cv2's INTER_AREA does.\n"
    "\n"
    "Give `width` and `height`; or the factors `fx` and `fy`; or only `out`, whose size is\n"
    "then used. Each axis may shrink or grow. The image is uint8, uint16, int16, float32\n"
    "or float64, with any number of channels.")
{
    request wanted;
    tcpy_images images, resized;
    if (!read_request(call, &wanted) || !tcpy_read_channelwise(call, IMAGE, &images) ||
        !tcpy_output_images(call, OUT, &images, resized_geometry, &wanted, &resized) ||
        !TCPY_RUN(call,
                  tc_resize_area_batch(call->ctx, images.batch, &wanted.options, resized.batch)))
        return nullptr;
    return Py_NewRef(resized.object);
}

static PyMethodDef functions[] = {TCPY_ENTRY(resize_area), {0}};
const tcpy_part tcpy_resize_part = {functions, nullptr};
