/* Pixels that lie close together are picked by shuffles, and transposed ones a square at a time.
 * The vectors have 16 bytes everywhere, as AVX2 picks within no more. */
#include "runtime/gather_cpu.h"

#include <stdlib.h>

#include "cpu/ahead.h"
#include "cpu/lookup.h"

#define WINDOW 16
constexpr int MOST_WINDOWS = 4;
constexpr int ROW_PIXELS = 256;
constexpr int TILE_PIXELS = 64;
/* Columns a power of two apart share a set of the cache, which holds about so many lines. */
constexpr int CROWDED_PIXELS = 8;

typedef tc_u8 window __attribute__((vector_size(WINDOW), aligned(1), may_alias));

typedef struct band {
    const char *src;
    char *dst;
    int64_t src_stride, dst_stride, pixel_step, channel_step;
    int64_t width;
    int rows, channels, value_bytes;
} band;

/* The sizes of a value, or of a pixel that is moved as one. */
static constexpr int SIZES[] = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32};

/* ---- A value at a time ---- */

TC_INLINE void move_values(band b, int top, int bottom, int64_t left, int64_t right, size_t bytes)
{
    const int64_t pixel_bytes = (int64_t)bytes * b.channels;
    for (int y = top; y < bottom; y++)
        for (int c = 0; c < b.channels; c++) {
            const char *from = b.src + y * b.src_stride + c * b.channel_step;
            char *to = b.dst + y * b.dst_stride + c * (int64_t)bytes;
            TC_UNROLL_BY(4)
            for (int64_t x = left; x < right; x++)
                memcpy(to + x * pixel_bytes, from + x * b.pixel_step, bytes);
        }
}

static void copy_values(const band *b, int top, int bottom, int64_t left, int64_t right)
{
    TC_UNROLL
    for (size_t i = 0; i < TC_COUNT(SIZES); i++)
        if (b->value_bytes == SIZES[i])
            move_values(*b, top, bottom, left, right, (size_t)SIZES[i]);
}

/* Each channel is a pass, so the passes are kept to what the first cache holds. */
static void copy_tiles(const band *b, int columns, int rows)
{
    for (int top = 0; top < b->rows; top += rows)
        for (int64_t left = 0; left < b->width; left += columns)
            copy_values(b, top, TC_MIN(top + rows, b->rows), left,
                        TC_MIN(left + columns, b->width));
}

/* ---- Along the rows ---- */

/* How to fill a vector with a few pixels, from windows at `offsets` from the first of them. With
 * no pixels, picking would not pay. */
typedef struct picking {
    int pixels, windows;
    int64_t offsets[MOST_WINDOWS];
    window places[MOST_WINDOWS];
} picking;

static picking plan_windows(const band *b, int pixels)
{
    const int values = pixels * b->channels, size = b->value_bytes;
    int64_t sources[WINDOW];
    for (int i = 0; i < values; i++)
        sources[i] = i / b->channels * b->pixel_step + i % b->channels * b->channel_step;
    picking plan = {.pixels = pixels};
    for (int left = values; left > 0; plan.windows++) {
        if (plan.windows == TC_MIN(MOST_WINDOWS, values - 1))
            return (picking){};
        int64_t start = INT64_MAX;
        for (int i = 0; i < values; i++)
            start = TC_MIN(start, sources[i]);
        window places = (window){} + TC_LOOKUP_ZERO;
        for (int i = 0; i < values; i++) {
            if (sources[i] > start + WINDOW - size)
                continue;
            for (int byte = 0; byte < size; byte++)
                places[i * size + byte] = (tc_u8)(sources[i] - start + byte);
            sources[i] = INT64_MAX, left--;
        }
        plan.offsets[plan.windows] = start, plan.places[plan.windows] = places;
    }
    return plan;
}

static picking plan_picking(const band *b)
{
    picking plan = {};
    if (!TC_HAS_LOOKUP || b->pixel_step == 0 || llabs(b->pixel_step) > 2LL * WINDOW ||
        b->channels > WINDOW || b->width < 2LL * WINDOW)
        return plan;
    for (int pixels = WINDOW / (b->channels * b->value_bytes); pixels && !plan.pixels; pixels /= 2)
        plan = plan_windows(b, pixels);
    return plan;
}

TC_INLINE window pick(window from, window places)
{
#if TC_X86_LEVEL == 0
    return vqtbl1q_u8(from, places);
#elif TC_HAS_LOOKUP
    return (window)_mm_shuffle_epi8((__m128i)from, (__m128i)places);
#else
    (void)from;
    return places;
#endif
}

TC_INLINE void pick_row(const band *b, picking plan, int y, int64_t left, int64_t steps,
                        int windows)
{
    const int64_t pixel_bytes = (int64_t)b->channels * b->value_bytes;
    const int64_t src_step = plan.pixels * b->pixel_step, dst_step = plan.pixels * pixel_bytes;
    const char *from = b->src + y * b->src_stride + left * b->pixel_step;
    char *to = b->dst + y * b->dst_stride + left * pixel_bytes;
    TC_UNROLL_BY(2)
    for (int64_t step = 0; step < steps; step++) {
        window picked = {};
        TC_UNROLL
        for (int i = 0; i < windows; i++)
            picked |=
                pick(*(const window *)(from + step * src_step + plan.offsets[i]), plan.places[i]);
        *(window *)(to + step * dst_step) = picked;
    }
}

/* Windows and stores reach past their pixels, so those near a row's ends go a value at a time. */
static void pick_rows(const band *b, const picking *plan)
{
    const int64_t margin = TC_CEIL_DIV(WINDOW - 1, llabs(b->pixel_step));
    const int64_t left = b->pixel_step < 0 ? margin : 0;
    const int64_t stored = TC_CEIL_DIV(WINDOW, b->channels * b->value_bytes);
    const int64_t spare = TC_MAX(margin - left, stored - plan->pixels);
    const int64_t steps = (b->width - left - spare) / plan->pixels;
    for (int y = 0; y < b->rows; y++) {
        TC_UNROLL
        for (int windows = 1; windows <= MOST_WINDOWS; windows++)
            if (plan->windows == windows)
                pick_row(b, *plan, y, left, steps, windows);
    }
    copy_values(b, 0, b->rows, 0, left);
    copy_values(b, 0, b->rows, left + steps * plan->pixels, b->width);
}

/* ---- Down the columns ---- */

/* The values of the first halves of two vectors, or of the second, by turns. */
#if TC_X86_LEVEL
#define ZIP(a, b, second, bits)                                            \
    (window)((second) ? _mm_unpackhi_epi##bits((__m128i)(a), (__m128i)(b)) \
                      : _mm_unpacklo_epi##bits((__m128i)(a), (__m128i)(b)))
#else
#define AS_LANES(v, bits) ((typeof(vdupq_n_u##bits(0)))(v))
#define ZIP(a, b, second, bits)                                              \
    (window)((second) ? vzip2q_u##bits(AS_LANES(a, bits), AS_LANES(b, bits)) \
                      : vzip1q_u##bits(AS_LANES(a, bits), AS_LANES(b, bits)))
#endif

TC_INLINE window zip(window a, window b, bool second, int bytes)
{
    return bytes == 1   ? ZIP(a, b, second, 8)
           : bytes == 2 ? ZIP(a, b, second, 16)
           : bytes == 4 ? ZIP(a, b, second, 32)
                        : ZIP(a, b, second, 64);
}

TC_INLINE void transpose_square(const char *from, int64_t from_step, char *to, int64_t to_step,
                                int bytes)
{
    const int side = WINDOW / bytes;
    window square[WINDOW], zipped[WINDOW];
    TC_UNROLL
    for (int i = 0; i < side; i++)
        square[i] = *(const window *)(from + i * from_step);
    TC_UNROLL
    for (int round = 0; round < __builtin_ctz((unsigned)side); round++) {
        TC_UNROLL
        for (int i = 0; i < side; i++)
            zipped[i] = zip(square[i / 2], square[(i + side) / 2], i % 2, bytes);
        TC_UNROLL
        for (int i = 0; i < side; i++)
            square[i] = zipped[i];
    }
    TC_UNROLL
    for (int i = 0; i < side; i++)
        *(window *)(to + i * to_step) = square[i];
}

/* The last square each way overlaps the one before it. */
TC_INLINE void transpose_band(band b, int bytes)
{
    const int side = WINDOW / bytes;
    for (int64_t tile = 0; tile < b.width; tile += TILE_PIXELS)
        for (int top = 0; top < b.rows; top += side)
            for (int64_t left = tile; left < TC_MIN(tile + TILE_PIXELS, b.width); left += side) {
                const int64_t x = TC_MIN(left, b.width - side), y = TC_MIN(top, b.rows - side);
                transpose_square(b.src + x * b.pixel_step + y * bytes, b.pixel_step,
                                 b.dst + y * b.dst_stride + x * bytes, b.dst_stride, bytes);
            }
}

static void gather_columns(band b)
{
    if (b.src_stride < 0) {
        b.src += (b.rows - 1) * b.src_stride, b.src_stride = -b.src_stride;
        b.dst += (b.rows - 1) * b.dst_stride, b.dst_stride = -b.dst_stride;
    }
    const bool has_squares = b.channels == 1 && b.src_stride == b.value_bytes &&
                             TC_MIN(b.rows, b.width) * b.value_bytes >= WINDOW;
    if (has_squares && b.value_bytes == 1)
        transpose_band(b, 1);
    else if (has_squares && b.value_bytes == 2)
        transpose_band(b, 2);
    else if (has_squares && b.value_bytes == 4)
        transpose_band(b, 4);
    else if (has_squares && b.value_bytes == 8)
        transpose_band(b, 8);
    else
        copy_tiles(&b, tc_rows_share_sets(b.pixel_step, 1024) ? CROWDED_PIXELS : TILE_PIXELS,
                   TC_GATHER_BAND_ROWS);
}

/* Adjacent channels become one value, where they can. */
static band band_at(const tc_gather_job *job, int64_t top)
{
    const tc_image *src = job->src;
    const int size = (int)tc_type_size(src->type);
    const int64_t pixel_bytes = (int64_t)size * src->channels;
    bool is_one = false;
    for (size_t i = 0; i < TC_COUNT(SIZES); i++)
        is_one |= job->channel_step == size && pixel_bytes == SIZES[i];
    return (band){.src = tc_row(src, top),
                  .dst = tc_row(job->dst, top),
                  .src_stride = src->stride,
                  .dst_stride = job->dst->stride,
                  .pixel_step = job->pixel_step,
                  .channel_step = job->channel_step,
                  .width = src->width,
                  .rows = (int)TC_MIN(src->height - top, TC_GATHER_BAND_ROWS),
                  .channels = is_one ? 1 : src->channels,
                  .value_bytes = is_one ? (int)pixel_bytes : size};
}

static void copy_band(const band *b, const picking *plan)
{
    if (plan->pixels)
        pick_rows(b, plan);
    else if (llabs(b->src_stride) < llabs(b->pixel_step))
        gather_columns(*b);
    else
        copy_tiles(b, ROW_PIXELS, b->width < ROW_PIXELS ? TC_GATHER_BAND_ROWS : 1);
}

/* Takes each row as an image of its own, whose rows are pixels and whose pixels are channels. */
static void copy_long_pixels(const band *b)
{
    band part = {.src_stride = b->pixel_step,
                 .dst_stride = (int64_t)b->channels * b->value_bytes,
                 .pixel_step = b->channel_step,
                 .width = b->channels,
                 .channels = 1,
                 .value_bytes = b->value_bytes};
    const picking plan = plan_picking(&part);
    for (int y = 0; y < b->rows; y++)
        for (int64_t x = 0; x < b->width; x += TC_GATHER_BAND_ROWS) {
            part.src = b->src + y * b->src_stride + x * part.src_stride;
            part.dst = b->dst + y * b->dst_stride + x * part.dst_stride;
            part.rows = (int)TC_MIN(b->width - x, TC_GATHER_BAND_ROWS);
            copy_band(&part, &plan);
        }
}

static void gather_band(void *job, size_t index, [[maybe_unused]] int worker)
{
    const band b = band_at(job, (int64_t)index * TC_GATHER_BAND_ROWS);
    const bool rows_are_closest =
        b.rows > 1 && llabs(b.src_stride) < TC_MIN(llabs(b.pixel_step), llabs(b.channel_step));
    if (b.channels >= WINDOW && !rows_are_closest) {
        copy_long_pixels(&b);
        return;
    }
    const picking plan = plan_picking(&b);
    copy_band(&b, &plan);
}

const tc_gather_task TC_ISA_NAME(tc_gather_band) = gather_band;
