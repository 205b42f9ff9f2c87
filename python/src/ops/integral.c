#include "binding.h"

static bool table_geometry(const tc_image *src, const void *type, tc_image *dst)
{
    dst->width = src->width + 1;
    dst->height = src->height + 1;
    dst->channels = src->channels;
    dst->type = *(const tc_type *)type;
    return true;
}

/* A batch's tables share one type, which the largest image decides. */
static tc_type usual_type(const tcpy_images *images, bool squared, bool wrap)
{
    if (wrap)
        return TC_U32;
    if (squared)
        return TC_F64;
    tc_type type = tc_integral_type(&images->first);
    for (size_t i = 1; type == TC_S32 && !images->batch.stacked && i < images->batch.count; i++)
        type = tc_integral_type(&images->batch.images[i]);
    return type;
}

TCPY_FUNCTION(
    integral,
    "(image, *, squared=False, binary=False, dtype=None, wrap=False, layout=None, "
    "out=None, device=None)",
    "Return the table whose entry [y, x] is the sum of image[:y, :x], for each channel.\n"
    "\n"
    "`squared` sums the squares instead, and `binary` counts non-zero values.\n"
    "\n"
    "By default the table cannot overflow: it is int32 for the sums of a uint8 image of\n"
    "up to 8,421,504 pixels, int64 for a larger one, and otherwise float64. `dtype` picks\n"
    "another type, and `out` must have it. `wrap` keeps a uint8 image's sums modulo\n"
    "2**32, by default as uint32.")
{
    enum { IMAGE, SQUARED, BINARY, DTYPE, WRAP, LAYOUT, OUT };
    tc_integral_options options = tc_integral_defaults();
    bool squared = false;
    tcpy_images images, tables;
    if (!tcpy_read_channelwise(call, IMAGE, &images) || !tcpy_read_bool(call, SQUARED, &squared) ||
        !tcpy_read_bool(call, BINARY, &options.binary) ||
        !tcpy_read_bool(call, WRAP, &options.wrap))
        return nullptr;
    tc_type type = usual_type(&images, squared, options.wrap);
    if (!tcpy_read_type(call, DTYPE, &type) ||
        !tcpy_output_images(call, OUT, &images, table_geometry, &type, &tables))
        return nullptr;
    const tc_batch none = {};
    if (!TCPY_RUN(call,
                  tc_integral_batch(call->ctx, images.batch, &options,
                                    squared ? none : tables.batch, squared ? tables.batch : none)))
        return nullptr;
    return Py_NewRef(tables.object);
}

static PyMethodDef functions[] = {TCPY_ENTRY(integral), {0}};
const tcpy_part tcpy_integral_part = {functions, nullptr};
