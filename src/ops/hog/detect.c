/* Detection: the device finds the hits of all levels, and the host makes boxes of them. */
#include <float.h>

#include "ops/boxes/grouping.h"
#include "ops/hog/job.h"

/* The room for hits that a first attempt has: every window of a 1080p frame's pyramid, for the
 * price of 8 bytes per pixel. */
constexpr int PIXELS_PER_HIT = 2;
constexpr int HITS_PER_FRAME = 1024;
constexpr int FEWEST_HITS = 65536;

/* The margin that the built-in detectors were trained with, as a part of the window's height. */
constexpr int MARGINS_PER_WINDOW = 8;

typedef struct detection {
    tc_call call;
    tc_hog_job job;
    tc_hog_search search;
    tc_hog_hits hits;
    size_t hits_used;
    int64_t windows_passed; /* by the levels whose hits are boxes already */
} detection;

tc_hog_search tc_hog_search_defaults(void)
{
    return (tc_hog_search){.scale = 1.05, .grouping = tc_grouping_defaults(), .clip = true};
}

static tc_status settle_search(tc_hog_search *search, tc_hog_size window)
{
    TC_REQUIRE(!isnan(search->threshold), "threshold is NaN");
    TC_REQUIRE(!isnan(search->scale), "scale is NaN");
    TC_REQUIRE(!search->scan.locations || search->scale <= 1,
               "locations belong to one level, so they need a scale of 1");
    TC_TRY(tc_check_grouping(&search->grouping));
    if (!search->trim)
        return TC_OK;
    tc_hog_size *margin = &search->margin;
    if (margin->width == 0 && margin->height == 0)
        margin->width = margin->height = window.height / MARGINS_PER_WINDOW;
    TC_REQUIRE(margin->width >= 0 && margin->height >= 0 && 2.0 * margin->width < window.width &&
                   2.0 * margin->height < window.height,
               "a margin of %d x %d does not fit a window of %d x %d", margin->width,
               margin->height, window.width, window.height);
    return TC_OK;
}

/* A float reaches the result exactly if it reaches `threshold`. */
static float float_threshold(double threshold)
{
    const float nearest = (float)TC_CLAMP(threshold, -FLT_MAX, FLT_MAX);
    return nearest < threshold ? nextafterf(nearest, INFINITY) : nearest;
}

static size_t first_capacity(const tc_hog_job *job)
{
    const double frames = (double)job->images.count;
    const double room =
        tc_batch_pixels(job->images) / frames / PIXELS_PER_HIT + frames * HITS_PER_FRAME;
    return (size_t)TC_MIN(TC_CLAMP(room, FEWEST_HITS, INT32_MAX), (double)job->windows);
}

static tc_status find_hits(detection *state)
{
    tc_hog_hits *hits = &state->hits;
    if (state->job.windows == 0)
        return TC_OK;
    hits->threshold = float_threshold(state->search.threshold);
    hits->capacity = first_capacity(&state->job);
    TC_TRY(tc_hog_run(&state->call, &state->job));
    if (hits->count > INT32_MAX)
        return TC_FAIL(TC_ERR_LIMIT, "there are %zu hits; the limit is %d", hits->count, INT32_MAX);
    if (hits->count > hits->capacity) {
        hits->capacity = hits->count;
        TC_TRY(tc_hog_run(&state->call, &state->job));
    }
    return TC_OK;
}

static int32_t rounded(double value)
{
    return tc_box_number(rint(value));
}

/* Turns the next frame's hits into boxes, and gives their number. */
static size_t take_hits(detection *state, const tc_image *frame, tc_box *boxes, double *scales)
{
    const tc_hog_job *job = &state->job;
    const tc_keyed *hits = state->hits.items + state->hits_used;
    const size_t left = state->hits.count - state->hits_used;
    size_t count = 0;
    tc_hog_level level = tc_hog_first_level(job, frame->width, frame->height);
    do {
        const int64_t first = state->windows_passed;
        state->windows_passed += level.columns * level.rows;
        for (; count < left && (int64_t)hits[count].key < state->windows_passed; count++) {
            const int64_t window = (int64_t)hits[count].key - first;
            const tc_hog_point corner =
                tc_hog_window_corner(job, window % level.columns, window / level.columns);
            boxes[count] = (tc_box){
                rounded(corner.x * level.scale), rounded(corner.y * level.scale),
                rounded(job->window.width * level.scale), rounded(job->window.height * level.scale),
                tc_bits_float((tc_u32)hits[count].value)};
            scales[count] = level.scale;
        }
    } while (tc_hog_next_level(job, frame, &level));
    state->hits_used += count;
    return count;
}

static void trim_span(int32_t *start, int32_t *size, int32_t margin, int32_t window)
{
    const int32_t cut = rounded((double)*size * margin / window);
    *start += cut;
    *size = TC_MAX(*size - 2 * cut, 1);
}

static bool clip_span(int32_t *start, int32_t *size, int64_t limit)
{
    const int64_t end = TC_MIN((int64_t)*start + *size, limit);
    *start = TC_MAX(*start, 0);
    *size = (int32_t)(end - *start);
    return *size > 0;
}

/* Trims and clips grouped boxes, and gives the number that are left. */
static size_t fit_boxes(const detection *state, const tc_image *frame, tc_box *boxes, size_t count)
{
    const tc_hog_search *search = &state->search;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        tc_box box = boxes[i];
        if (search->trim) {
            trim_span(&box.x, &box.width, search->margin.width, state->job.window.width);
            trim_span(&box.y, &box.height, search->margin.height, state->job.window.height);
        }
        if (!search->clip || (clip_span(&box.x, &box.width, frame->width) &&
                              clip_span(&box.y, &box.height, frame->height)))
            boxes[kept++] = box;
    }
    return kept;
}

static tc_status find_boxes(detection *state, tc_storage *out, size_t *counts)
{
    TC_TRY(find_hits(state));
    tc_cpu *cpu = state->call.cpu;
    const size_t hit_count = state->hits.count;
    tc_keyed *spare = tc_box_scratch(cpu, hit_count, sizeof *spare);
    tc_box *boxes = tc_box_scratch(cpu, hit_count, sizeof *boxes);
    double *scales = tc_box_scratch(cpu, hit_count, sizeof *scales);
    if (!spare || !boxes || !scales)
        return TC_ERR_MEMORY;
    tc_sort_by_key(state->hits.items, spare, hit_count);

    const tc_box_origins origins = {scales, state->job.window.width, state->job.window.height};
    size_t total = 0;
    for (size_t i = 0; i < state->job.images.count; i++) {
        const tc_image frame = tc_batch_image(state->job.images, i);
        size_t count = hit_count > 0 ? take_hits(state, &frame, boxes + total, scales) : 0;
        TC_TRY(tc_group(cpu, &state->search.grouping, &origins, boxes + total, &count));
        counts[i] = fit_boxes(state, &frame, boxes + total, count);
        total += counts[i];
    }
    if (total == 0)
        return TC_OK;
    TC_TRY(tc_storage_reserve(state->call.ctx, out, total * sizeof *boxes));
    return tc_copy(state->call.ctx, tc_host_buffer(boxes), out->buffer, total * sizeof *boxes);
}

tc_status tc_hog_detect_batch(tc_context *ctx, const tc_hog *hog, tc_batch frames,
                              const tc_hog_search *search, tc_storage *boxes, size_t *counts)
{
    TC_REQUIRE_POINTER(boxes);
    TC_REQUIRE(counts || frames.count == 0, "counts is null");
    detection state = {.search = search ? *search : tc_hog_search_defaults()};
    TC_TRY(tc_hog_define_job(&state.job, TC_HOG_HITS, hog, &state.search.scan));
    TC_TRY(settle_search(&state.search, state.job.window));
    state.job.scale = state.search.scale;
    state.job.hits = &state.hits;
    TC_TRY(tc_hog_set_images(&state.job, frames));
    TC_TRY(tc_hog_begin_call(&state.call, ctx, &state.job, boxes->buffer.device));
    return tc_call_end(&state.call, find_boxes(&state, boxes, counts));
}

tc_status tc_hog_detect(tc_context *ctx, const tc_hog *hog, const tc_image *image,
                        const tc_hog_search *search, tc_storage *boxes, size_t *count)
{
    TC_REQUIRE_POINTER(image);
    TC_REQUIRE_POINTER(count);
    return tc_hog_detect_batch(ctx, hog, tc_batch_list(image, 1), search, boxes, count);
}
