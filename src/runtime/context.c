/* Contexts, and the choice of a device for each call. */
#include <stdlib.h>

#include "core/host_memory.h"
#include "core/system.h"
#include "gpu/session.h"
#include "runtime/call.h"
#include "runtime/devices.h"

struct tc_context {
    tc_device_choice choice;
    tc_cpu cpu;
    tc_gpu **gpus; /* each opened on first use */
    size_t gpu_capacity, gpu_count;
    const tc_call *call; /* the innermost in progress */
    tc_device latest;
};

static tc_status find_gpu(tc_context *ctx, tc_device device, tc_gpu **gpu)
{
    for (size_t i = 0; i < ctx->gpu_count; i++) {
        if (tc_same_device(tc_gpu_traits_of(ctx->gpus[i])->device, device)) {
            *gpu = ctx->gpus[i];
            return TC_OK;
        }
    }
    const tc_driver *driver = nullptr;
    TC_TRY(tc_find_driver(device, &driver));
    TC_REQUIRE(driver, "device is the CPU, which has no streams");
    tc_gpu **gpus =
        tc_host_grow(ctx->gpus, &ctx->gpu_capacity, ctx->gpu_count + 1, sizeof(tc_gpu *));
    if (!gpus)
        return TC_ERR_MEMORY;
    ctx->gpus = gpus;
    TC_TRY(tc_gpu_open(driver, device, &ctx->cpu, gpu));
    gpus[ctx->gpu_count++] = *gpu;
    return TC_OK;
}

static tc_status set_up(tc_context *ctx, const char *device)
{
    TC_TRY(tc_parse_device(device, &ctx->choice));
    TC_TRY(tc_default_threads(&ctx->cpu.threads));
    ctx->cpu.isa = ctx->choice.isa;
    ctx->latest = ctx->choice.device;
    tc_gpu *gpu = nullptr;
    return ctx->latest.backend == TC_CPU ? TC_OK : find_gpu(ctx, ctx->latest, &gpu);
}

tc_status tc_context_create(const char *device, tc_context **out)
{
    TC_REQUIRE_POINTER(out);
    *out = nullptr;
    tc_context *ctx = tc_host_allocate_zeroed(1, sizeof *ctx);
    if (!ctx)
        return TC_ERR_MEMORY;
    const tc_status status = set_up(ctx, device);
    if (status == TC_OK)
        *out = ctx;
    else
        tc_context_destroy(ctx);
    return status;
}

void tc_context_destroy(tc_context *ctx)
{
    if (!ctx)
        return;
    for (size_t i = 0; i < ctx->gpu_count; i++)
        tc_gpu_close(ctx->gpus[i]);
    free(ctx->gpus);
    tc_cpu_free_scratch(&ctx->cpu);
    free(ctx);
}

tc_device tc_context_device(const tc_context *ctx)
{
    return ctx ? ctx->latest : (tc_device){TC_CPU, 0};
}

tc_status tc_context_set_threads(tc_context *ctx, int threads)
{
    TC_REQUIRE_POINTER(ctx);
    TC_REQUIRE(threads >= 0, "threads is %d, but must not be negative", threads);
    if (threads == 0)
        return tc_default_threads(&ctx->cpu.threads);
    ctx->cpu.threads = TC_MIN(threads, TC_MAX_THREADS);
    return TC_OK;
}

tc_status tc_context_set_stream(tc_context *ctx, tc_device device, void *stream)
{
    TC_REQUIRE_POINTER(ctx);
    TC_TRY(tc_check_drivers_usable());
    tc_gpu *gpu = nullptr;
    TC_TRY(find_gpu(ctx, device, &gpu));
    return tc_gpu_set_stream(gpu, stream);
}

tc_status tc_context_stream(tc_context *ctx, tc_device device, void **stream)
{
    TC_REQUIRE_POINTER(ctx);
    TC_REQUIRE_POINTER(stream);
    tc_gpu *gpu = nullptr;
    TC_TRY(find_gpu(ctx, device, &gpu));
    *stream = tc_gpu_stream(gpu);
    return TC_OK;
}

tc_status tc_order_streams(tc_context *ctx, tc_device device, void *earlier, void *later)
{
    TC_REQUIRE_POINTER(ctx);
    TC_REQUIRE_POINTER(earlier);
    TC_REQUIRE_POINTER(later);
    TC_TRY(tc_check_drivers_usable());
    tc_gpu *gpu = nullptr;
    TC_TRY(find_gpu(ctx, device, &gpu));
    return earlier == later ? TC_OK : tc_gpu_order_streams(gpu, earlier, later);
}

tc_status tc_context_wait(tc_context *ctx)
{
    TC_REQUIRE_POINTER(ctx);
    /* What a parent queued before a fork is not the child's to wait for. */
    for (size_t i = 0; i < ctx->gpu_count && !tc_drivers_lost_to_fork(); i++) {
        TC_TRY(tc_gpu_enter(ctx->gpus[i]));
        const tc_status status = tc_gpu_await_work(ctx->gpus[i]);
        tc_gpu_leave(ctx->gpus[i], status != TC_OK);
        TC_TRY(status);
    }
    return TC_OK;
}

/* The one GPU that holds any of the call's data, else the CPU. */
static tc_status find_data(const tc_device *places, size_t count, tc_device *device)
{
    *device = (tc_device){TC_CPU, 0};
    for (size_t i = 0; i < count; i++) {
        if (places[i].backend == TC_CPU)
            continue;
        TC_REQUIRE(device->backend == TC_CPU || tc_same_device(*device, places[i]),
                   "the arguments are on two devices, %s and %s", tc_name_device(*device).text,
                   tc_name_device(places[i]).text);
        *device = places[i];
    }
    return TC_OK;
}

static tc_status choose_device(const tc_context *ctx, tc_job job, const tc_device *places,
                               size_t count, tc_device *device)
{
    TC_TRY(find_data(places, count, device));
    if (job == TC_DATA_JOB)
        return TC_OK;
    if (!ctx->choice.automatic) {
        TC_REQUIRE(device->backend == TC_CPU || tc_same_device(*device, ctx->choice.device),
                   "the data is on %s, but the device asked for is %s",
                   tc_name_device(*device).text, tc_name_device(ctx->choice.device).text);
        *device = ctx->choice.device;
    } else if (device->backend == TC_CPU && ctx->call) {
        *device = ctx->call->gpu ? tc_gpu_traits_of(ctx->call->gpu)->device : *device;
    } else if (device->backend == TC_CPU && job == TC_HEAVY_JOB) {
        *device = tc_best_device();
    }
    return TC_OK;
}

tc_status tc_call_begin(tc_call *call, tc_context *ctx, tc_job job, const tc_device *places,
                        size_t count)
{
    TC_REQUIRE_POINTER(ctx);
    tc_device device;
    TC_TRY(choose_device(ctx, job, places, count, &device));
    *call = (tc_call){.cpu = &ctx->cpu, .ctx = ctx, .outer = ctx->call};
    call->cpu_mark = ctx->cpu.slots_used;
    if (device.backend != TC_CPU) {
        TC_TRY(find_gpu(ctx, device, &call->gpu));
        TC_TRY(tc_gpu_enter(call->gpu));
        call->gpu_mark = tc_gpu_scratch_mark(call->gpu);
    }
    if (job != TC_DATA_JOB && !ctx->call)
        ctx->latest = device;
    ctx->call = call;
    return TC_OK;
}

tc_status tc_call_end(tc_call *call, tc_status status)
{
    const bool frees_scratch = status == TC_ERR_MEMORY && !call->outer;
    if (frees_scratch)
        tc_cpu_free_scratch(call->cpu);
    if (call->gpu) {
        tc_gpu_scratch_rewind(call->gpu, call->gpu_mark);
        if (frees_scratch)
            tc_gpu_free_scratch(call->gpu);
        tc_gpu_leave(call->gpu, status != TC_OK);
    }
    call->cpu->slots_used = call->cpu_mark;
    call->ctx->call = call->outer;
    return status;
}
