#include "ops/resize/resize.h"

#include <inttypes.h>

#define RESIZE_TYPES                                                                        \
    (TC_TYPE_BIT(TC_U8) | TC_TYPE_BIT(TC_U16) | TC_TYPE_BIT(TC_S16) | TC_TYPE_BIT(TC_F32) | \
     TC_TYPE_BIT(TC_F64))

constexpr double FREE_WORK = 0x1p32;
constexpr int MOST_WORK_PER_PIXEL = 16;

static tc_status scale_extent(int64_t extent, double factor, const char *name, int64_t *out)
{
    TC_REQUIRE(factor > 0 && isfinite(factor), "%s is %g, but must be positive and finite", name,
               factor);
    const double scaled = rint((double)extent * factor);
    TC_REQUIRE(scaled >= 1, "%s is %g, which leaves none of %" PRId64 " pixels", name, factor,
               extent);
    if (scaled > TC_MAX_EXTENT)
        return TC_FAIL(TC_ERR_LIMIT, "%s is %g, which makes %g pixels; the limit is %d", name,
                       factor, scaled, TC_MAX_EXTENT);
    *out = (int64_t)scaled;
    return TC_OK;
}

tc_status tc_resize_area_size(const tc_image *src, const tc_resize_options *options, int64_t *width,
                              int64_t *height)
{
    TC_REQUIRE_POINTER(src);
    TC_REQUIRE_POINTER(options);
    TC_REQUIRE_POINTER(width);
    TC_REQUIRE_POINTER(height);
    TC_TRY(scale_extent(src->width, options->fx, "fx", width));
    return scale_extent(src->height, options->fy, "fy", height);
}

/* Where one axis grows and the other shrinks, every copy of a row or column is summed anew. */
static tc_status check_work(const tc_image *src, const tc_image *dst)
{
    const double work = (double)(TC_MAX(src->width, dst->width) * TC_MAX(src->height, dst->height));
    const double larger = (double)TC_MAX(src->width * src->height, dst->width * dst->height);
    if (work > FREE_WORK && work > MOST_WORK_PER_PIXEL * larger)
        return TC_FAIL(TC_ERR_LIMIT,
                       "the greater width times the greater height of src and dst is %g; the limit "
                       "is 2^32: shrink one axis first, then enlarge the other",
                       work);
    return TC_OK;
}

static tc_status check_sizes(const tc_image *src, const tc_resize_options *options,
                             const tc_image *dst)
{
    TC_REQUIRE(!tc_is_empty(src), "src is empty: %" PRId64 " x %" PRId64, src->width, src->height);
    TC_REQUIRE(!tc_is_empty(dst), "dst is empty: %" PRId64 " x %" PRId64, dst->width, dst->height);
    TC_TRY(check_work(src, dst));
    if (options->fx == 0 && options->fy == 0)
        return TC_OK;
    int64_t width = 0, height = 0;
    TC_TRY(tc_resize_area_size(src, options, &width, &height));
    TC_REQUIRE(dst->width == width && dst->height == height,
               "dst is %" PRId64 " x %" PRId64 ", but fx and fy give %" PRId64 " x %" PRId64,
               dst->width, dst->height, width, height);
    return TC_OK;
}

static tc_extent_range range_of(tc_batch batch)
{
    tc_extents least = tc_extents_of(batch, 0), most = least;
    for (size_t i = 1; i < tc_batch_shapes(batch); i++) {
        const tc_s32 width = (tc_s32)batch.images[i].width, height = (tc_s32)batch.images[i].height;
        least = (tc_extents){TC_MIN(least.width, width), TC_MIN(least.height, height)};
        most = (tc_extents){TC_MAX(most.width, width), TC_MAX(most.height, height)};
    }
    return (tc_extent_range){least, most};
}

static bool varies(tc_extent_range range)
{
    return range.least.width != range.most.width || range.least.height != range.most.height;
}

/* Whether the extremes show that no image is empty or too much work. */
static bool is_plain(tc_extent_range src, tc_extent_range dst)
{
    return TC_MIN(src.least.width, src.least.height) > 0 &&
           TC_MIN(dst.least.width, dst.least.height) > 0 &&
           (double)TC_MAX(src.most.width, dst.most.width) *
                   TC_MAX(src.most.height, dst.most.height) <=
               FREE_WORK;
}

/* A quick test, which leaves ties open. */
static bool fits_factors(const tc_image *src, const tc_resize_options *options, const tc_image *dst)
{
    return fabs((double)src->width * options->fx - (double)dst->width) < 0.5 &&
           fabs((double)src->height * options->fy - (double)dst->height) < 0.5;
}

static tc_status check_all_sizes(const tc_resize_job *job)
{
    const bool plain = is_plain(job->src_range, job->dst_range);
    if (plain && job->options.fx == 0 && job->options.fy == 0)
        return TC_OK;
    for (size_t i = 0; i < job->shapes; i++) {
        const tc_image *src = tc_batch_shape(job->src, i), *dst = tc_batch_shape(job->dst, i);
        if (!plain || !fits_factors(src, &job->options, dst))
            TC_TRY(check_sizes(src, &job->options, dst));
    }
    return TC_OK;
}

/* Also fills in the rest of the job. */
static tc_status check_job(tc_resize_job *job)
{
    TC_TRY(tc_check_batch(job->src, RESIZE_TYPES, "src"));
    TC_TRY(tc_check_batch(job->dst, RESIZE_TYPES, "dst"));
    TC_REQUIRE(job->dst.count == job->src.count, "dst holds %zu images, but src holds %zu",
               job->dst.count, job->src.count);
    if (job->src.count == 0)
        return TC_OK;
    const tc_image *first_src = job->src.images, *first_dst = job->dst.images;
    TC_REQUIRE(first_dst->type == first_src->type && first_dst->channels == first_src->channels,
               "dst is %s with %d channels, but src is %s with %d", tc_type_name(first_dst->type),
               first_dst->channels, tc_type_name(first_src->type), first_src->channels);
    job->src_range = range_of(job->src);
    job->dst_range = range_of(job->dst);
    job->shapes = varies(job->src_range) || varies(job->dst_range) ? job->src.count : 1;
    TC_TRY(check_all_sizes(job));
    job->terms = tc_terms_of(job);
    return tc_check_writable(job->dst, "dst", job->src);
}

tc_status tc_resize_area_batch(tc_context *ctx, tc_batch src, const tc_resize_options *options,
                               tc_batch dst)
{
    tc_resize_job job = {src, dst, .options = options ? *options : tc_resize_defaults()};
    TC_TRY(check_job(&job));
    tc_call call;
    TC_TRY(TC_CALL_BEGIN(&call, ctx, TC_LIGHT_JOB, tc_batch_device(src), tc_batch_device(dst)));
    if (src.count == 0)
        return tc_call_end(&call, TC_OK);
    return tc_call_end(&call,
                       call.gpu ? tc_resize_on_gpu(&call, &job) : tc_resize_on_cpu(&call, &job));
}

tc_status tc_resize_area(tc_context *ctx, const tc_image *src, const tc_resize_options *options,
                         const tc_image *dst)
{
    TC_REQUIRE_POINTER(src);
    TC_REQUIRE_POINTER(dst);
    return tc_resize_area_batch(ctx, tc_batch_list(src, 1), options, tc_batch_list(dst, 1));
}
