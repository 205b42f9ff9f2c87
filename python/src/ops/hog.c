/* Running HOG on images. */
#include "ops/boxes.h"
#include "ops/hog_detector.h"

/* The parameters that every function begins with. */
#define COMMON "handle, image, stride=None, padding=0, locations=None, order='bgr', "
enum { HANDLE, IMAGE, STRIDE, PADDING, LOCATIONS, ORDER, AFTER_COMMON };

/* Not to be copied, as tcpy_images is not. */
typedef struct request {
    const tc_hog *hog;
    tcpy_images images;
    tc_hog_scan scan;
} request;

/* What a function gives for each place in a grid. */
typedef struct product {
    tc_status (*grid_of)(const tc_hog *, int64_t, int64_t, const tc_hog_scan *, tc_hog_grid *);
    int64_t length; /* 0 for a single number */
} product;

static bool read_locations(tcpy_call *call, tc_hog_scan *scan)
{
    static const tc_hog_point nowhere;
    tcpy_array points;
    if (!call->arguments[LOCATIONS])
        return true;
    if (!tcpy_read_packed(call, LOCATIONS, TC_S32, &points))
        return false;
    const bool is_empty = points.ndim > 0 && points.shape[0] == 0;
    if (points.data.device.backend != TC_CPU ||
        (!is_empty && (points.ndim != 2 || points.shape[1] != 2)))
        return TCPY_REFUSE(call, LOCATIONS, PyExc_ValueError, "must be (count, 2), in host memory");
    scan->locations =
        is_empty ? &nowhere : (const tc_hog_point *)((char *)points.data.data + points.data.offset);
    scan->location_count = (size_t)points.shape[0];
    return true;
}

static bool read_spacing(tcpy_call *call, tc_hog_scan *scan)
{
    *scan = (tc_hog_scan){};
    return tcpy_read_pair(call, STRIDE, &scan->stride.width, &scan->stride.height) &&
           tcpy_read_pair(call, PADDING, &scan->padding.width, &scan->padding.height);
}

static bool read_request(tcpy_call *call, request *out)
{
    return tcpy_read_hog(call, &out->hog) && tcpy_read_images(call, IMAGE, &out->images) &&
           read_spacing(call, &out->scan) && read_locations(call, &out->scan) &&
           tcpy_read_order(call, ORDER, &out->scan.order);
}

static bool grid_of_image(const request *in, product kind, const tc_image *image, tc_hog_grid *grid)
{
    return tcpy_check(kind.grid_of(in->hog, image->width, image->height, &in->scan, grid));
}

/* The argument `out`, or a new array, with a row for each place of each image. */
static bool output_rows(tcpy_call *call, int out, const request *in, product kind,
                        tcpy_array *array)
{
    const tc_batch batch = in->images.batch;
    const size_t copies = batch.stacked ? batch.count : 1;
    double places = 0;
    for (size_t i = 0; i < batch.count; i += copies) {
        tc_hog_grid grid;
        if (!grid_of_image(in, kind, &batch.images[i], &grid))
            return false;
        places += (double)grid.rows * (double)grid.columns * (double)copies;
    }
    if (places > 0x1p53)
        return TCPY_REFUSE(call, IMAGE, PyExc_MemoryError, "has too many windows");
    const int64_t shape[] = {(int64_t)places, kind.length};
    return tcpy_output_array(call, out, TC_F32, kind.length ? 2 : 1, shape, array);
}

/* Appends the shape of one image's grid, and gives the number of dimensions. */
static int append_grid(const request *in, product kind, tc_hog_grid grid, int64_t *shape, int ndim)
{
    shape[ndim++] = grid.rows;
    if (!in->scan.locations)
        shape[ndim++] = grid.columns;
    if (kind.length)
        shape[ndim++] = kind.length;
    return ndim;
}

/* A grid for an image, and one for each of a stack; for a list, rows that finish_grids cuts up. */
static bool output_grids(tcpy_call *call, int out, const request *in, product kind,
                         tcpy_array *array)
{
    if (in->images.form == TCPY_LIST)
        return output_rows(call, out, in, kind, array);
    tc_hog_grid grid;
    int64_t shape[TCPY_MAX_DIMENSIONS] = {(int64_t)in->images.batch.count};
    if (!grid_of_image(in, kind, &in->images.first, &grid))
        return false;
    const int ndim = append_grid(in, kind, grid, shape, in->images.form == TCPY_STACK);
    return tcpy_output_array(call, out, TC_F32, ndim, shape, array);
}

static PyObject *finish_grids(const tcpy_call *call, int out, const request *in, product kind,
                              const tcpy_array *array)
{
    if (in->images.form != TCPY_LIST || call->arguments[out])
        return Py_NewRef(array->object);
    const tc_batch batch = in->images.batch;
    PyObject *list = PyList_New((Py_ssize_t)batch.count);
    int64_t offset = 0;
    for (size_t i = 0; list && i < batch.count; i++) {
        tc_hog_grid grid = {};
        int64_t shape[TCPY_MAX_DIMENSIONS];
        PyObject *view = nullptr;
        if (grid_of_image(in, kind, &batch.images[batch.stacked ? 0 : i], &grid))
            view = tcpy_view(array, offset, TC_F32, append_grid(in, kind, grid, shape, 0), shape);
        if (!view || PyList_SetItem(list, (Py_ssize_t)i, view) < 0)
            Py_CLEAR(list);
        offset +=
            grid.rows * grid.columns * (kind.length ? kind.length : 1) * (int64_t)sizeof(float);
    }
    return list;
}

TCPY_FUNCTION(compute, "(" COMMON "by='column', layout=None, out=None, device=None)",
              "tercel.Hog.compute.")
{
    enum { BY = AFTER_COMMON, LAYOUT, OUT };
    static const char *const orders[] = {
        [TC_HOG_BY_COLUMN] = "column", [TC_HOG_BY_ROW] = "row", nullptr};
    request in;
    int by = TC_HOG_BY_COLUMN;
    if (!read_request(call, &in) || !tcpy_read_choice(call, BY, orders, &by))
        return nullptr;
    const product descriptors = {tc_hog_window_grid, (int64_t)tc_hog_descriptor_length(in.hog)};
    tcpy_array out;
    if (!output_rows(call, OUT, &in, descriptors, &out) ||
        !TCPY_RUN(call, tc_hog_compute_batch(call->ctx, in.hog, in.images.batch, &in.scan,
                                             (tc_hog_layout)by, out.data)))
        return nullptr;
    return Py_NewRef(out.object);
}

TCPY_FUNCTION(blocks, "(" COMMON "layout=None, out=None, device=None)", "tercel.Hog.blocks.")
{
    enum { LAYOUT = AFTER_COMMON, OUT };
    request in;
    if (!read_request(call, &in))
        return nullptr;
    const product blocks = {tc_hog_block_grid, (int64_t)tc_hog_block_length(in.hog)};
    tcpy_array out;
    if (!output_grids(call, OUT, &in, blocks, &out) ||
        !TCPY_RUN(call,
                  tc_hog_blocks_batch(call->ctx, in.hog, in.images.batch, &in.scan, out.data)))
        return nullptr;
    return finish_grids(call, OUT, &in, blocks, &out);
}

TCPY_FUNCTION(score, "(" COMMON "layout=None, out=None, device=None)", "tercel.Hog.score.")
{
    enum { LAYOUT = AFTER_COMMON, OUT };
    const product scores = {tc_hog_window_grid, 0};
    request in;
    tcpy_array out;
    if (!read_request(call, &in) || !output_grids(call, OUT, &in, scores, &out) ||
        !TCPY_RUN(call, tc_hog_score_batch(call->ctx, in.hog, in.images.batch, &in.scan, out.data)))
        return nullptr;
    return finish_grids(call, OUT, &in, scores, &out);
}

static PyObject *list_detections(const tcpy_array *boxes, const size_t *counts, size_t frames)
{
    PyObject *list = PyList_New((Py_ssize_t)frames);
    int64_t first = 0;
    for (size_t i = 0; list && i < frames; i++) {
        PyObject *item = tcpy_columns(&tcpy_detections_record, boxes, first, (int64_t)counts[i]);
        if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0)
            Py_CLEAR(list);
        first += (int64_t)counts[i];
    }
    return list;
}

TCPY_FUNCTION(detect,
              "(" COMMON
              "threshold=0, scale=1.05, grouping='clusters', group_threshold=2, eps=0.2, "
              "overlap=0.3, trim=False, margin=None, clip=True, layout=None, device=None)",
              "tercel.Hog.detect.")
{
    enum { THRESHOLD = AFTER_COMMON, SCALE, GROUPING, TRIM = GROUPING + 4, MARGIN, CLIP };
    request in;
    tc_hog_search search = tc_hog_search_defaults();
    if (!read_request(call, &in) || !tcpy_read_double(call, THRESHOLD, &search.threshold) ||
        !tcpy_read_double(call, SCALE, &search.scale) ||
        !tcpy_read_grouping(call, GROUPING, &search.grouping) ||
        !tcpy_read_bool(call, TRIM, &search.trim) ||
        !tcpy_read_pair(call, MARGIN, &search.margin.width, &search.margin.height) ||
        !tcpy_read_bool(call, CLIP, &search.clip))
        return nullptr;
    search.scan = in.scan;
    const tc_batch frames = in.images.batch;
    size_t *counts = tcpy_allocate(call, frames.count, sizeof *counts);
    tc_storage *storage = counts ? tcpy_new_storage(call, (tc_device){TC_CPU, 0}) : nullptr;
    if (!storage ||
        !TCPY_RUN(call, tc_hog_detect_batch(call->ctx, in.hog, frames, &search, storage, counts)))
        return nullptr;
    const tcpy_array boxes = tcpy_storage_bytes(storage);
    if (in.images.form == TCPY_SINGLE)
        return tcpy_columns(&tcpy_detections_record, &boxes, 0, (int64_t)counts[0]);
    return list_detections(&boxes, counts, frames.count);
}

TCPY_FUNCTION(window_grid, "(handle, size, stride=None, padding=0)",
              "The first corner, the count and the step of the windows, along x and along y.")
{
    const tc_hog *hog = nullptr;
    tc_hog_scan scan;
    tc_hog_grid grid;
    int width = 0, height = 0;
    if (!tcpy_read_hog(call, &hog) || !tcpy_read_pair(call, IMAGE, &width, &height) ||
        !read_spacing(call, &scan) ||
        !tcpy_check(tc_hog_window_grid(hog, width, height, &scan, &grid)))
        return nullptr;
    return Py_BuildValue("(iLi)(iLi)", grid.first.x, (long long)grid.columns, grid.step.width,
                         grid.first.y, (long long)grid.rows, grid.step.height);
}

static PyMethodDef functions[] = {TCPY_ENTRY(compute), TCPY_ENTRY(blocks),      TCPY_ENTRY(score),
                                  TCPY_ENTRY(detect),  TCPY_ENTRY(window_grid), {0}};
const tcpy_part tcpy_hog_part = {functions, nullptr};
