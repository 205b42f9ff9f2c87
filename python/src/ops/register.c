#include <stddef.h>
#include <string.h>

#include "ops/surf.h"

/* Parameters in a row: model, threshold, confidence, max_iterations, max_chance, seed. */
constexpr int ESTIMATE_PARAMETERS = 6;

static bool read_estimate_options(tcpy_call *call, int first, tc_estimate_options *options)
{
    const char *names[TC_MODEL_COUNT + 1] = {};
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
        return nullptr;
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
    enum { A, B, MODEL };
    tcpy_array a, b, inliers;
    tc_estimate_options options = tc_estimate_defaults();
    if (!read_points(call, A, &a) || !read_points(call, B, &b) ||
        !read_estimate_options(call, MODEL, &options))
        return nullptr;
    if (a.shape[0] != b.shape[0])
        return PyErr_Format(PyExc_ValueError, "a has %lld points, but b has %lld",
                            (long long)a.shape[0], (long long)b.shape[0]);
    tc_transform transform;
    if (!tcpy_new_array(call, a.data.device, TC_U8, TCPY_SHAPE(a.shape[0]), &inliers) ||
        !TCPY_RUN(call, tc_estimate_transform(call->ctx, first_point(&a), first_point(&b),
                                              (size_t)a.shape[0], &options, &transform,
                                              inliers.data.data)))
        return nullptr;
    if (!transform.found)
        Py_RETURN_NONE;
    PyObject *matrix = matrix_of(call, &transform);
    return matrix ? Py_BuildValue("OOd", matrix, inliers.object, transform.residual) : nullptr;
}

#ifndef TC_WITHOUT_SURF
static PyObject *matches_column(tc_storage *matches, size_t count, tcpy_field field)
{
    const tcpy_array bytes = tcpy_storage_bytes(matches);
    return tcpy_column(&field, sizeof(tc_correspondence), &bytes, 0, (int64_t)count);
}

static bool read_one_image(tcpy_call *call, int index, tcpy_images *images)
{
    return tcpy_read_images(call, index, images) &&
           (images->form == TCPY_SINGLE ||
            TCPY_REFUSE(call, index, PyExc_ValueError, "must be one image, not a batch"));
}

TCPY_FUNCTION(register_images,
              "(" COMMON "b=None, model=None, inlier_threshold=None, confidence=None, "
              "max_iterations=None, max_chance=None, seed=None, ratio=None, cross_check=False, "
              "layout=None, device=None)",
              "Return (matrix, inliers, residual, points in a, points in b), or None.")
{
    enum { B = AFTER_OPTIONS, MODEL, RATIO = MODEL + ESTIMATE_PARAMETERS, CROSS_CHECK };
    tcpy_images a, b;
    tc_register_options options = {.estimate = tc_estimate_defaults()};
    if (!read_one_image(call, IMAGE, &a) || !read_one_image(call, B, &b) ||
        !tcpy_read_surf_options(call, &options.surf) ||
        !read_estimate_options(call, MODEL, &options.estimate) ||
        !tcpy_read_double(call, RATIO, &options.match.ratio) ||
        !tcpy_read_bool(call, CROSS_CHECK, &options.match.cross_check))
        return nullptr;
    tc_registration found;
    tc_storage *matches = tcpy_new_storage(call, (tc_device){TC_CPU, 0});
    if (!matches ||
        !TCPY_RUN(call, tc_register(call->ctx, &a.first, &b.first, &options, &found, matches)))
        return nullptr;
    if (!found.transform.found)
        Py_RETURN_NONE;
    static const tcpy_field fields[] = {
        {.offset = offsetof(tc_correspondence, inlier), .type = TC_S32},
        {.offset = offsetof(tc_correspondence, a), .type = TC_F32, .length = 2},
        {.offset = offsetof(tc_correspondence, b), .type = TC_F32, .length = 2}};
    PyObject *columns[3];
    for (int i = 0; i < 3; i++)
        if (!(columns[i] = tcpy_keep(call, matches_column(matches, found.matches, fields[i]))))
            return nullptr;
    PyObject *matrix = matrix_of(call, &found.transform);
    return matrix ? Py_BuildValue("OOdOO", matrix, columns[0], found.transform.residual, columns[1],
                                  columns[2])
                  : nullptr;
}
#endif

static PyMethodDef functions[] = {TCPY_ENTRY(estimate_transform),
#ifndef TC_WITHOUT_SURF
                                  TCPY_ENTRY(register_images),
#endif
                                  {0}};
const tcpy_part tcpy_register_part = {functions, nullptr};
