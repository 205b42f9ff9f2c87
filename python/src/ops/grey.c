#include "binding.h"

static bool grey_geometry(const tc_image *src, const void *, tc_image *dst)
{
    *dst = *src;
    dst->channels = 1;
    return true;
}

TCPY_FUNCTION(grey, "(image, *, order='bgr', layout=None, out=None, device=None)",
              "Convert a uint8, uint16 or float32 colour image to grey, as cv2.cvtColor does.\n"
              "\n"
              "A fourth channel is ignored.")
{
    enum { IMAGE, ORDER, LAYOUT, OUT };
    tc_channel_order order = TC_BGR;
    tcpy_images images, greys;
    if (!tcpy_read_images(call, IMAGE, &images) || !tcpy_read_order(call, ORDER, &order) ||
        !tcpy_output_images(call, OUT, &images, grey_geometry, nullptr, &greys) ||
        !TCPY_RUN(call, tc_grey_batch(call->ctx, images.batch, order, greys.batch)))
        return nullptr;
    return Py_NewRef(greys.object);
}

static PyMethodDef functions[] = {TCPY_ENTRY(grey), {0}};
const tcpy_part tcpy_grey_part = {functions, nullptr};
