#include "ops/integral/integral.h"

#include <inttypes.h>

#include <tercel/integral.h>

#define FLOAT_TYPES (TC_TYPE_BIT(TC_F32) | TC_TYPE_BIT(TC_F64))
#define SOURCE_TYPES (TC_TYPE_BIT(TC_U8) | TC_TYPE_BIT(TC_U16) | TC_TYPE_BIT(TC_S16) | FLOAT_TYPES)

static bool is_float(tc_type type)
{
    return type == TC_F32 || type == TC_F64;
}

/* The largest magnitude that an entry of an integer image's table can have. */
static double largest_sum(const tc_image *src, tc_integral_term term)
{
    const double value = src->type == TC_U8    ? UINT8_MAX
                         : src->type == TC_U16 ? UINT16_MAX
                                               : -INT16_MIN;
    return TC_INTEGRAL_TERM(term, value) * (double)src->width * (double)src->height;
}

tc_type tc_integral_type(const tc_image *src)
{
    if (!src || src->type != TC_U8)
        return TC_F64;
    return largest_sum(src, TC_TERM_VALUE) <= INT32_MAX ? TC_S32 : TC_S64;
}

static unsigned table_types(tc_type src_type)
{
    if (is_float(src_type))
        return FLOAT_TYPES;
    const unsigned narrow = src_type == TC_U8 ? TC_TYPE_BIT(TC_S32) | TC_TYPE_BIT(TC_U32) : 0;
    return narrow | TC_TYPE_BIT(TC_S64) | FLOAT_TYPES;
}

static tc_status check_table(tc_batch src, tc_batch dst, const char *name)
{
    TC_REQUIRE(dst.count == src.count, "%s holds %zu images, but src holds %zu", name, dst.count,
               src.count);
    TC_TRY(tc_check_batch(dst, table_types(src.images->type), name));
    TC_REQUIRE(dst.images->channels == src.images->channels, "%s has %d channels, but src has %d",
               name, dst.images->channels, src.images->channels);
    for (size_t i = 0; i < TC_MAX(tc_batch_shapes(src), tc_batch_shapes(dst)); i++) {
        const tc_image *image = tc_batch_shape(src, i), *table = tc_batch_shape(dst, i);
        TC_REQUIRE(table->width == image->width + 1 && table->height == image->height + 1,
                   "%s is %" PRId64 " x %" PRId64 ", but must be %" PRId64 " x %" PRId64
                   ", one more than src each way",
                   name, table->width, table->height, image->width + 1, image->height + 1);
    }
    return tc_check_writable(dst, name, src);
}

static const tc_image *largest_image(tc_batch batch)
{
    size_t largest = 0;
    int64_t most = 0;
    for (size_t i = 0; i < tc_batch_shapes(batch); i++) {
        const int64_t pixels = batch.images[i].width * batch.images[i].height;
        largest = pixels > most ? i : largest;
        most = TC_MAX(most, pixels);
    }
    return &batch.images[largest];
}

static tc_status choose_integer_sums(tc_integral_job *job, bool wrap, const char *name)
{
    const double largest = largest_sum(largest_image(job->src), job->term);
    const tc_type type = job->dst.images->type;
    const bool narrow = type == TC_S32 || type == TC_U32;
    if (narrow && !wrap && largest > (type == TC_S32 ? INT32_MAX : UINT32_MAX))
        return TC_FAIL(TC_ERR_TYPE,
                       "%s has type %s, but its entries may reach %.0f; use s64 or f64, or ask "
                       "for wrapping",
                       name, tc_type_name(type), largest);
    if (!narrow && largest >= 0x1p63)
        return TC_FAIL(TC_ERR_LIMIT, "the entries of %s may reach %g; the limit is 2^63", name,
                       largest);
    const bool small = type == TC_F32 && job->src.images->type == TC_U8 && largest <= INT32_MAX;
    job->sum_type = narrow || small ? TC_U32 : TC_U64;
    if (type == TC_F64)
        job->entry = TC_ENTRY_F64;
    return TC_OK;
}

static tc_status plan_table(tc_integral_job *job, bool wrap, const char *name)
{
    if (job->dst.count == 0)
        return TC_OK;
    TC_TRY(check_table(job->src, job->dst, name));
    job->entry = job->dst.images->type == TC_F32 ? TC_ENTRY_F32 : TC_ENTRY_SUM;
    job->sum_type = TC_F64;
    return is_float(job->src.images->type) ? TC_OK : choose_integer_sums(job, wrap, name);
}

static tc_status fill_table(const tc_call *call, const tc_integral_job *job)
{
    if (job->dst.count == 0)
        return TC_OK;
    return call->gpu ? tc_integral_on_gpu(call, job) : tc_integral_on_cpu(call->cpu, job);
}

tc_status tc_integral_batch(tc_context *ctx, tc_batch src, const tc_integral_options *options,
                            tc_batch sums, tc_batch squares)
{
    const tc_integral_options chosen = options ? *options : tc_integral_defaults();
    tc_integral_job of_sums = {src, sums, .term = chosen.binary ? TC_TERM_NONZERO : TC_TERM_VALUE};
    tc_integral_job of_squares = {src, squares,
                                  .term = chosen.binary ? TC_TERM_NONZERO : TC_TERM_SQUARE};
    TC_TRY(tc_check_batch(src, SOURCE_TYPES, "src"));
    TC_REQUIRE(src.count == 0 || sums.count > 0 || squares.count > 0,
               "sums and squares are both left out");
    TC_TRY(plan_table(&of_sums, chosen.wrap, "sums"));
    TC_TRY(plan_table(&of_squares, chosen.wrap, "squares"));
    if (tc_check_writable(squares, "squares", sums) != TC_OK)
        return TC_FAIL(TC_ERR_ARGUMENT, "squares overlaps sums");

    tc_call call;
    TC_TRY(TC_CALL_BEGIN(&call, ctx, TC_LIGHT_JOB, tc_batch_device(src), tc_batch_device(sums),
                         tc_batch_device(squares)));
    const tc_status status = fill_table(&call, &of_sums);
    return tc_call_end(&call, status == TC_OK ? fill_table(&call, &of_squares) : status);
}

tc_status tc_integral(tc_context *ctx, const tc_image *src, const tc_integral_options *options,
                      const tc_image *sums, const tc_image *squares)
{
    TC_REQUIRE_POINTER(src);
    return tc_integral_batch(ctx, tc_batch_list(src, 1), options, tc_batch_list(sums, 1),
                             tc_batch_list(squares, 1));
}
