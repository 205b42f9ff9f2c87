#include <stddef.h>
#include <string.h>

#include "binding.h"

/* Reads five parameters in a row: model, threshold, confidence, max_iterations, max_chance; and
 * then the seed. */
static bool read_estimate_options(tcpy_call *call, int first, tc_estimate_options *options)
{
    const char *names[TC_MODEL_COUNT + 1] = {0};
    for (int i = 0; i < TC_MODEL_COUNT; i++)
        names[i] = tc_model_name((tc_model)i);
    int model = (int)options->model;
    int64_t seed = 0;
    if (!tcpy_read_choice(call, first, names, &model) ||
        !tcpy_read_double(call, first + 1, &options->threshold) ||
        !tcpy_read_double(call, first + 2, &options->confidence) ||
        !tcpy_read_int(call, first + 3, &options->max_iterations) ||
        !tcpy_read_double(call, first + 4, &options->max_chance) ||
        !tcpy_read_int64(call, first + 5, &seed))
        return false;
    options->model = (tc_model)model;
    options->seed = (uint64_t)seed;
    return true;
}

static PyObject *matrix_of(tcpy_call *call, const tc_transform *transform)
{
    tcpy_array matrix;
    if (!tcpy_new_array(call, (tc_device){TC_CPU, 0}, TC_F64, TCPY_SHAPE(3, 3), &matrix))
        return NULL;
    memcpy(matrix.data.data, transform->matrix, sizeof transform->matrix);
    return matrix.object;
}

static bool read_points(tcpy_call *call, int index, tcpy_array *points)
{
    if (!tcpy_read_packed(call, index, TC_F64, points))
        return false;
    if (points->data.device.backend != TC_CPU)
        return TCPY_REFUSE(call, index, PyExc_ValueError, "must be in host memory");
    if (points->ndim != 2 || points->shape[1] != 2)
        return TCPY_REFUSE(call, index, PyExc_ValueError, "must have the shape (count, 2)");
    return true;
}

static const tc_point *first_point(const tcpy_array *points)
{
    return (const tc_point *)((const char *)points->data.data + points->data.offset);
}

TCPY_FUNCTION(estimate_transform,
              "(a, b, model, threshold, confidence, max_iterations, max_chance, seed, device=None)",
              "Return (matrix, inliers, residual), or None.")
{
    enum {
        A,
        B,
        MODEL
    };
    tcpy_array a, b, inliers;
    tc_estimate_options options = tc_estimate_defaults();
    if (!read_points(call, A, &a) || !read_points(call, B, &b) ||
        !read_estimate_options(call, MODEL, &options))
        return NULL;
    if (a.shape[0] != b.shape[0])
        return PyErr_Format(PyExc_ValueError, "a has %lld points, but b has %lld",
                            (long long)a.shape[0], (long long)b.shape[0]);
    tc_transform transform;
    if (!tcpy_new_array(call, a.data.device, TC_U8, TCPY_SHAPE(a.shape[0]), &inliers) ||
        !TCPY_RUN(call, tc_estimate_transform(call->ctx, first_point(&a), first_point(&b),
                                              (size_t)a.shape[0], &options, &transform,
                                              inliers.data.data)))
        return NULL;
    if (!transform.found)
        Py_RETURN_NONE;
    PyObject *matrix = matrix_of(call, &transform);
    return matrix ? Py_BuildValue("OOd", matrix, inliers.object, transform.residual) : NULL;
}

static PyMethodDef functions[] = {TCPY_ENTRY(estimate_transform), {0}};
const tcpy_part tcpy_register_part = {functions, NULL};
