/* Making, describing, loading and saving HOG detectors. */
#include "ops/hog_detector.h"

#define CAPSULE_NAME "tercel.Hog"

static void destroy_capsule(PyObject *capsule)
{
    tc_hog_destroy(PyCapsule_GetPointer(capsule, CAPSULE_NAME));
}

static PyObject *capsule_of(tc_hog *hog)
{
    PyObject *capsule = PyCapsule_New(hog, CAPSULE_NAME, destroy_capsule);
    if (!capsule)
        tc_hog_destroy(hog);
    return capsule;
}

bool tcpy_read_hog(tcpy_call *call, const tc_hog **hog)
{
    *hog = PyCapsule_GetPointer(call->arguments[0], CAPSULE_NAME);
    return *hog != nullptr;
}

/* From bytes; nullptr for None. */
static bool read_text(tcpy_call *call, int index, const char **text)
{
    char *bytes = nullptr;
    if (call->arguments[index] &&
        PyBytes_AsStringAndSize(call->arguments[index], &bytes, nullptr) < 0)
        return false;
    *text = bytes;
    return true;
}

TCPY_FUNCTION(
    create,
    "(window, block, block_stride, cell, bins, signed, gamma, sigma=None, clip=0.2, max_levels=64, "
    "derivative_aperture=1, histogram_norm_type=0, weights=None)",
    "A handle. The weights are bytes of float32, or None.")
{
    enum {
        WINDOW,
        BLOCK,
        BLOCK_STRIDE,
        CELL,
        BINS,
        SIGNED,
        GAMMA,
        SIGMA,
        CLIP,
        MAX_LEVELS,
        APERTURE,
        NORM_TYPE,
        WEIGHTS
    };
    tc_hog_params p = tc_hog_defaults();
    char *weights = nullptr;
    Py_ssize_t bytes = 0;
    tc_hog *hog = nullptr;
    if (!tcpy_read_pair(call, WINDOW, &p.window.width, &p.window.height) ||
        !tcpy_read_pair(call, BLOCK, &p.block.width, &p.block.height) ||
        !tcpy_read_pair(call, BLOCK_STRIDE, &p.block_stride.width, &p.block_stride.height) ||
        !tcpy_read_pair(call, CELL, &p.cell.width, &p.cell.height) ||
        !tcpy_read_int(call, BINS, &p.bins) || !tcpy_read_bool(call, SIGNED, &p.signed_gradient) ||
        !tcpy_read_bool(call, GAMMA, &p.gamma) || !tcpy_read_double(call, SIGMA, &p.sigma) ||
        !tcpy_read_double(call, CLIP, &p.clip) || !tcpy_read_int(call, MAX_LEVELS, &p.max_levels) ||
        !tcpy_read_int(call, APERTURE, &p.derivative_aperture) ||
        !tcpy_read_int(call, NORM_TYPE, &p.histogram_norm_type) ||
        (call->arguments[WEIGHTS] &&
         PyBytes_AsStringAndSize(call->arguments[WEIGHTS], &weights, &bytes) < 0) ||
        !tcpy_check(tc_hog_create(&p, (const float *)weights, (size_t)bytes / sizeof(float), &hog)))
        return nullptr;
    return capsule_of(hog);
}

TCPY_FUNCTION(people, "(variant)", "A handle of a built-in detector.")
{
    static const char *const variants[] = {
        [TC_HOG_PEOPLE_DEFAULT] = "default", [TC_HOG_PEOPLE_DAIMLER] = "daimler", nullptr};
    int variant = TC_HOG_PEOPLE_DEFAULT;
    tc_hog *hog = nullptr;
    if (!tcpy_read_choice(call, 0, variants, &variant) ||
        !tcpy_check(tc_hog_create_people((tc_hog_people)variant, &hog)))
        return nullptr;
    return capsule_of(hog);
}

TCPY_FUNCTION(load, "(path, name=None)", "A handle of a file's detector. Both arguments are bytes.")
{
    const char *path = nullptr, *name = nullptr;
    tc_hog *hog = nullptr;
    if (!read_text(call, 0, &path) || !read_text(call, 1, &name) ||
        !TCPY_RUN(call, tc_hog_load(path, name, &hog)))
        return nullptr;
    return capsule_of(hog);
}

TCPY_FUNCTION(save, "(handle, path, name=None)", "The reverse of load.")
{
    const char *path = nullptr, *name = nullptr;
    const tc_hog *hog = nullptr;
    if (!tcpy_read_hog(call, &hog) || !read_text(call, 1, &path) || !read_text(call, 2, &name) ||
        !TCPY_RUN(call, tc_hog_save(hog, path, name)))
        return nullptr;
    Py_RETURN_NONE;
}

TCPY_FUNCTION(arguments, "(handle)", "What create takes to make the same detector.")
{
    const tc_hog *hog = nullptr;
    if (!tcpy_read_hog(call, &hog))
        return nullptr;
    const tc_hog_params *p = tc_hog_params_of(hog);
    size_t count = 0;
    const float *weights = tc_hog_weights(hog, &count);
    PyObject *bytes = weights ? PyBytes_FromStringAndSize((const char *)weights,
                                                          (Py_ssize_t)(count * sizeof *weights))
                              : Py_NewRef(Py_None);
    return Py_BuildValue("(ii)(ii)(ii)(ii)iOOddiiiN", p->window.width, p->window.height,
                         p->block.width, p->block.height, p->block_stride.width,
                         p->block_stride.height, p->cell.width, p->cell.height, p->bins,
                         p->signed_gradient ? Py_True : Py_False, p->gamma ? Py_True : Py_False,
                         p->sigma, p->clip, p->max_levels, p->derivative_aperture,
                         p->histogram_norm_type, bytes);
}

TCPY_FUNCTION(descriptor_length, "(handle)", "Values in a window's descriptor.")
{
    const tc_hog *hog = nullptr;
    return tcpy_read_hog(call, &hog) ? PyLong_FromSize_t(tc_hog_descriptor_length(hog)) : nullptr;
}

static PyMethodDef functions[] = {TCPY_ENTRY(create),
                                  TCPY_ENTRY(people),
                                  TCPY_ENTRY(load),
                                  TCPY_ENTRY(save),
                                  TCPY_ENTRY(arguments),
                                  TCPY_ENTRY(descriptor_length),
                                  {0}};
const tcpy_part tcpy_hog_detector_part = {functions, nullptr};
