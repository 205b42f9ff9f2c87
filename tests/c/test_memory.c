#include "faults.h"
#include "gpu/opencl/api.h"
#include "harness.h"
#include "runtime/call.h"

static bool same_pixels(const tc_image *a, const tc_image *b)
{
    for (int64_t y = 0; y < a->height; y++)
        if (memcmp(tc_row(a, y), tc_row(b, y), (size_t)tc_row_bytes(a)) != 0)
            return false;
    return true;
}

static tc_status round_trip(tc_test *t, tc_context *ctx, int64_t width, int64_t height,
                            int channels, tc_type type)
{
    const tc_image whole = tc_test_noise(t, width + 3, height + 2, channels, type);
    const tc_image patch = tc_test_noise(t, width, height, channels, type);
    const tc_image back = tc_test_noise(t, width + 3, height + 2, channels, type);
    tc_image on_device, window, host_window;
    TC_TRY(tc_test_on_device(t, &whole, &on_device));
    TC_TRY(tc_sub_image(&on_device, 1, 1, width, height, &window));
    TC_TRY(tc_copy_image(ctx, &patch, &window));
    TC_TRY(tc_copy_image(ctx, &on_device, &back));

    TC_TRY(tc_sub_image(&whole, 1, 1, width, height, &host_window));
    TC_TRY(tc_copy_image(ctx, &patch, &host_window));
    TC_EXPECT(same_pixels(&whole, &back), "the upload into a window is wrong");

    TC_TRY(tc_sub_image(&back, 2, 0, width, height, &host_window));
    TC_TRY(tc_copy_image(ctx, &window, &host_window));
    TC_EXPECT(same_pixels(&patch, &host_window), "the download from a window is wrong");
    return TC_OK;
}

TC_FAULT_TEST(memory_copies_windows)
{
    return round_trip(t, ctx, 5, 3, 3, TC_U8);
}

TC_TEST(memory_copies_every_size_of_value)
{
    TC_TRY(round_trip(t, ctx, 1, 1, 1, TC_U8));
    TC_TRY(round_trip(t, ctx, 67, 9, 1, TC_U16));
    return round_trip(t, ctx, 33, 5, 2, TC_F64);
}

TC_TEST(memory_copies_more_than_the_staging_ring_holds)
{
    const tc_image src = tc_test_noise(t, 3001, 3203, 1, TC_U8);
    const tc_image back = tc_test_noise(t, 3001, 3203, 1, TC_U8);
    tc_image upside_down = src, on_device;
    upside_down.pixels.offset = (src.height - 1) * src.stride;
    upside_down.stride = -src.stride;
    TC_TRY(tc_test_on_device(t, &upside_down, &on_device));
    TC_TRY(tc_copy_image(ctx, &on_device, &back));
    TC_EXPECT(same_pixels(&upside_down, &back), "the pixels changed");
    return TC_OK;
}

/* Lays the axes out in any order, with gaps or backwards. Returns the bytes that they span. */
static int64_t draw_steps(tc_test *t, const int64_t *extents, int64_t value_bytes, int64_t *steps,
                          int64_t *first)
{
    static const int64_t FACTORS[] = {1, 1, 1, 1, 1, -1, -1, 2, -3, 0};
    const tc_u32 innermost = tc_test_random(t) % 3, turn = 1 + tc_test_random(t) % 2;
    int64_t span = value_bytes;
    *first = 0;
    for (tc_u32 i = 0; i < 3; i++) {
        const tc_u32 axis = (innermost + i * turn) % 3;
        steps[axis] = span * FACTORS[tc_test_random(t) % TC_COUNT(FACTORS)];
        const int64_t reach = steps[axis] * (extents[axis] - 1);
        *first -= TC_MIN(reach, 0);
        span += TC_MAX(reach, -reach);
    }
    return span;
}

static tc_status gather_random_view(tc_test *t, tc_context *ctx, tc_type type)
{
    static const int CHANNELS[] = {1, 1, 1, 1, 2, 3, 3, 4, 5, 16, 37};
    const int channels = CHANNELS[tc_test_random(t) % TC_COUNT(CHANNELS)];
    const int64_t height = 1 + tc_test_random(t) % (channels > 5 ? 4 : 80);
    const int64_t width = 1 + tc_test_random(t) % 90;
    const int64_t size = (int64_t)tc_type_size(type);
    int64_t steps[3], first;
    const int64_t bytes = draw_steps(t, (int64_t[]){height, width, channels}, size, steps, &first);
    const tc_image memory = tc_test_noise(t, bytes, 1, 1, TC_U8);
    const tc_image blank = tc_test_noise(t, width, height, channels, type);
    const tc_image got = tc_test_noise(t, width, height, channels, type);
    tc_image there, dst;
    TC_TRY(tc_test_on_device(t, &memory, &there));
    TC_TRY(tc_test_on_device(t, &blank, &dst));
    const tc_image src = {
        tc_buffer_at(there.pixels, first), width, height, steps[0], channels, type};
    TC_TRY(tc_gather_image(ctx, &src, steps[1], steps[2], &dst));
    TC_TRY(tc_copy_image(ctx, &dst, &got));
    const char *from = (const char *)memory.pixels.data + first, *to = got.pixels.data;
    for (int64_t i = 0; i < height * width * channels; i++) {
        const int64_t y = i / channels / width, x = i / channels % width, c = i % channels;
        const char *expected = from + y * steps[0] + x * steps[1] + c * steps[2];
        TC_EXPECT(memcmp(to + i * size, expected, (size_t)size) == 0,
                  "value %d, with steps of %d, %d and %d", (int)i, (int)steps[0], (int)steps[1],
                  (int)steps[2]);
    }
    return TC_OK;
}

TC_TEST(memory_gathers_any_steps)
{
    static const tc_type TYPES[] = {TC_U8, TC_U8, TC_U16, TC_F32, TC_F64};
    const size_t views = tc_test_device(t).backend == TC_CPU ? 1000 : 20;
    for (size_t i = 0; i < views; i++)
        TC_TRY(gather_random_view(t, ctx, TYPES[i % TC_COUNT(TYPES)]));
    return TC_OK;
}

TC_TEST(memory_refuses_bad_views)
{
    const tc_image good = tc_test_noise(t, 8, 8, 1, TC_U8),
                   other = tc_test_noise(t, 8, 8, 1, TC_U8);
    tc_image bad = good;
    TC_EXPECT_REFUSAL(tc_copy_image(nullptr, &good, &other), TC_ERR_ARGUMENT, "ctx is null");
    TC_EXPECT_REFUSAL(tc_copy_image(ctx, nullptr, &other), TC_ERR_ARGUMENT, "src is null");
    TC_EXPECT_REFUSAL(tc_copy_image(ctx, &good, &good), TC_ERR_ARGUMENT, "overlaps");
    bad.stride = 7;
    TC_EXPECT_REFUSAL(tc_copy_image(ctx, &bad, &other), TC_ERR_ARGUMENT, "stride");
    bad.stride = INT64_MIN;
    TC_EXPECT_REFUSAL(tc_copy_image(ctx, &bad, &other), TC_ERR_ARGUMENT, "overflows");
    bad = good;
    bad.width = INT64_MAX;
    TC_EXPECT_REFUSAL(tc_copy_image(ctx, &bad, &other), TC_ERR_LIMIT, "limit");
    bad = good;
    bad.type = (tc_type)77;
    TC_EXPECT_REFUSAL(tc_copy_image(ctx, &bad, &other), TC_ERR_TYPE, "type");
    bad = good;
    bad.pixels.device = (tc_device){TC_CUDA, 900};
    TC_EXPECT_REFUSAL(tc_copy_image(ctx, &bad, &other), TC_ERR_DEVICE, "cuda:900");
    return TC_OK;
}

TC_TEST(memory_refuses_what_is_not_the_devices)
{
    const tc_image host = tc_test_noise(t, 80, 8, 1, TC_U8),
                   dst = tc_test_noise(t, 80, 8, 1, TC_U8);
    tc_image src = host;
    if (tc_test_device(t).backend == TC_CUDA) {
        src.pixels.device = tc_test_device(t);
        TC_EXPECT_REFUSAL(tc_copy_image(ctx, &src, &dst), TC_ERR_ARGUMENT, "not CUDA memory");
        TC_EXPECT_REFUSAL(tc_gather_image(ctx, &src, 1, 1, &src), TC_ERR_ARGUMENT, "not CUDA");
    } else if (tc_test_device(t).backend == TC_OPENCL) {
        TC_TRY(tc_test_on_device(t, &host, &src));
        src.pixels.offset++;
        TC_EXPECT_REFUSAL(tc_copy_image(ctx, &src, &dst), TC_ERR_ARGUMENT, "leave their cl_mem");
        src.pixels.offset--;
        TC_EXPECT_REFUSAL(tc_gather_image(ctx, &src, -1, 1, &src), TC_ERR_ARGUMENT, "leave their");
    }
    return TC_OK;
}

static void release_cl_mem(void *buffer)
{
    tc_cl.clReleaseMemObject(buffer);
}

TC_TEST(memory_refuses_a_cl_mem_that_wide_loads_would_fault_on)
{
    enum { CL_MEM_USE_HOST_PTR = 8, SIDE = 32, BYTES = SIDE * SIDE };
    tc_device_info info;
    TC_TRY(tc_device_describe(tc_test_device(t), &info));
    if (info.device.backend != TC_OPENCL || info.is_gpu)
        return TC_OK;
    void *queue = nullptr, *context = nullptr;
    TC_TRY(tc_context_stream(ctx, info.device, &queue));
    TC_TRY(TC_CL(clGetCommandQueueInfo, queue, TC_CL_QUEUE_CONTEXT, sizeof context, &context,
                 nullptr));
    char *odd = (char *)tc_test_memory(t, BYTES + 1, TC_BASE_ALIGNMENT) + 1;
    tc_buffer buffer = {.device = info.device};
    TC_TRY(TC_CL_CREATE(buffer.data, clCreateBuffer, context, CL_MEM_USE_HOST_PTR, BYTES, odd));
    tc_test_defer(t, release_cl_mem, buffer.data);
    const tc_image src = tc_packed_image(buffer, SIDE, SIDE, 1, TC_U8);
    const tc_image dst = tc_test_noise(t, SIDE, SIDE, 1, TC_U8);
    TC_EXPECT_REFUSAL(tc_copy_image(ctx, &src, &dst), TC_ERR_ARGUMENT, "not aligned");
    return TC_OK;
}

static tc_status take_too_much_scratch(const tc_call *call)
{
    tc_buffer buffer;
    if (!tc_cpu_scratch(call->cpu, 1000, 1))
        return TC_ERR_MEMORY;
    if (!call->gpu)
        return tc_cpu_scratch(call->cpu, SIZE_MAX, 2) ? TC_OK : TC_ERR_MEMORY;
    TC_TRY(tc_gpu_scratch(call->gpu, 1000, 1, &buffer));
    TC_TRY(tc_gpu_zeroed_scratch(call->gpu, 1000, 1, &buffer));
    return tc_gpu_scratch(call->gpu, (size_t)1 << 48, 1, &buffer);
}

TC_TEST(memory_that_a_starved_call_took_is_given_back)
{
    const long objects_before = tc_live_driver_objects();
    tc_call call;
    TC_TRY(TC_CALL_BEGIN(&call, ctx, TC_LIGHT_JOB, tc_test_device(t)));
    TC_EXPECT_REFUSAL(tc_call_end(&call, take_too_much_scratch(&call)), TC_ERR_MEMORY, "out of");
    TC_EXPECT(call.cpu->slot_count == 0, "host scratch was kept");
    TC_EXPECT(tc_live_driver_objects() == objects_before, "device scratch was kept");
    return round_trip(t, ctx, 5, 3, 1, TC_U8);
}

TC_TEST(memory_that_runs_out_leaves_the_context_working)
{
    tc_storage *storage = tc_test_storage(t, tc_test_device(t));
    TC_EXPECT_REFUSAL(tc_storage_reserve(ctx, storage, (size_t)1 << 48), TC_ERR_MEMORY, "out of");
    return round_trip(t, ctx, 5, 3, 1, TC_U8);
}

static tc_status pass_portions(tc_test *t, tc_context *ctx, tc_gpu *gpu)
{
    enum { PORTIONS = 5, WIDTH = 300, HEIGHT = 40, BYTES = WIDTH * HEIGHT };
    const tc_image all = tc_test_noise(t, WIDTH, (int64_t)HEIGHT * PORTIONS, 1, TC_U8);
    tc_storage *gathered = tc_test_storage(t, tc_test_device(t));
    TC_TRY(tc_storage_reserve(ctx, gathered, (size_t)BYTES * PORTIONS));
    for (int64_t i = 0; i < PORTIONS; i++) {
        tc_image portion;
        tc_gpu_images uploaded;
        TC_TRY(tc_sub_image(&all, 0, i * HEIGHT, WIDTH, HEIGHT, &portion));
        TC_TRY(tc_gpu_next_images(gpu, tc_batch_list(&portion, 1), &uploaded));
        TC_TRY(tc_gpu_copy(gpu, uploaded.base, tc_buffer_at(gathered->buffer, i * BYTES), BYTES));
    }
    const tc_image back = tc_test_noise(t, all.width, all.height, 1, TC_U8);
    TC_TRY(tc_gpu_copy(gpu, gathered->buffer, back.pixels, (size_t)BYTES * PORTIONS));
    TC_EXPECT(same_pixels(&all, &back), "a portion was overwritten or came late");
    return TC_OK;
}

TC_FAULT_TEST(memory_uploads_portions_on_a_second_stream)
{
    tc_call call;
    TC_TRY(TC_CALL_BEGIN(&call, ctx, TC_LIGHT_JOB, tc_test_device(t)));
    return tc_call_end(&call, call.gpu ? pass_portions(t, ctx, call.gpu) : TC_OK);
}
