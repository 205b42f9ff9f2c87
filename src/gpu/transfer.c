/* Copies between host and device. Drivers move ordinary host memory at a fraction of the bus's
 * speed, so threads pack it into a ring of pinned chunks while earlier chunks are on their way. */
#include "core/stream_copy.h"
#include "gpu/state.h"

#define CHUNKS TC_QUEUE_MARKS
constexpr int64_t CHUNK_BYTES = 1 << 20;
constexpr int64_t TASK_BYTES = 1 << 16;

/* Bytes [begin, end) of a packing, and the pinned memory that holds them. */
typedef struct chunk {
    const tc_packing *packing;
    int64_t begin, end;
    char *pinned;
    bool upload;
} chunk;

static int64_t image_start(const tc_packing *packing, size_t index)
{
    return tc_view_at(packing->views, packing->table, (tc_s64)index).offset;
}

/* The last image that starts at or before `position`. */
static size_t image_at(const tc_packing *packing, int64_t position)
{
    size_t low = 0, high = packing->host.count;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        *(image_start(packing, middle) <= position ? &low : &high) = middle;
    }
    return low;
}

/* Moves bytes [begin, end) of one packed image, to or from `pinned`. */
static void move_image(const tc_image *image, int64_t begin, int64_t end, char *pinned, bool upload)
{
    int64_t row_bytes = tc_row_bytes(image);
    if (row_bytes == 0)
        return;
    end = TC_MIN(end, row_bytes * image->height);
    if (image->stride == row_bytes)
        row_bytes *= image->height;
    while (begin < end) {
        const int64_t x = begin % row_bytes, bytes = TC_MIN(row_bytes - x, end - begin);
        char *host = (char *)tc_row(image, begin / row_bytes) + x;
        if (upload)
            tc_stream_copy(pinned, host, (size_t)bytes);
        else
            memcpy(host, pinned, (size_t)bytes);
        pinned += bytes;
        begin += bytes;
    }
}

static void move_task(void *argument, size_t task, [[maybe_unused]] int worker)
{
    const chunk *part = argument;
    const tc_packing *packing = part->packing;
    const int64_t begin = part->begin + (int64_t)task * TASK_BYTES;
    const int64_t end = TC_MIN(begin + TASK_BYTES, part->end);
    for (size_t i = image_at(packing, begin); i < packing->host.count; i++) {
        const int64_t start = image_start(packing, i), first = TC_MAX(begin, start);
        if (start >= end)
            break;
        const tc_image image = tc_batch_image(packing->host, i);
        move_image(&image, first - start, end - start, part->pinned + (first - part->begin),
                   part->upload);
    }
    tc_finish_stream_copies();
}

static void move_chunk(const tc_gpu *gpu, chunk part)
{
    const size_t tasks = (size_t)TC_CEIL_DIV(part.end - part.begin, TASK_BYTES);
    tc_parallel_for(gpu->cpu->threads, tasks, move_task, &part);
}

static chunk chunk_of(const tc_gpu *gpu, const tc_packing *packing, int64_t index, int place,
                      bool upload)
{
    const int64_t begin = index * CHUNK_BYTES;
    return (chunk){packing, begin, TC_MIN(begin + CHUNK_BYTES, packing->bytes),
                   (char *)gpu->staging.host + place * CHUNK_BYTES, upload};
}

static tc_status prepare_staging(tc_gpu *gpu)
{
    TC_REQUIRE(!gpu->capturing, "the stream is being captured into a graph, so this call's inputs "
                                "and results must all be on the device");
    if (gpu->staging.host)
        return TC_OK;
    return gpu->driver->allocate(gpu->queue, TC_PINNED_MEMORY, CHUNKS * CHUNK_BYTES, &gpu->staging);
}

static tc_status queue_chunk(tc_gpu *gpu, chunk part, int place, bool marked)
{
    const tc_buffer pinned = tc_host_buffer(part.pinned);
    const tc_buffer device = tc_buffer_at(part.packing->device, part.begin);
    gpu->chunks[place] = (struct tc_chunk_use){++gpu->queued, false};
    TC_TRY(gpu->driver->copy(gpu->queue, part.upload ? pinned : device,
                             part.upload ? device : pinned, (size_t)(part.end - part.begin)));
    if (marked)
        TC_TRY(gpu->driver->mark(gpu->queue, place));
    gpu->chunks[place].marked = marked;
    return TC_OK;
}

static tc_status wait_for_chunk(tc_gpu *gpu, int place)
{
    const struct tc_chunk_use use = gpu->chunks[place];
    if (use.command <= gpu->finished)
        return TC_OK;
    if (!use.marked)
        return tc_gpu_wait(gpu);
    TC_TRY(gpu->driver->wait_for_mark(gpu->queue, place));
    gpu->finished = use.command;
    return TC_OK;
}

tc_status tc_gpu_upload(tc_gpu *gpu, const tc_packing *packing)
{
    TC_TRY(prepare_staging(gpu));
    for (int64_t i = 0; i < TC_CEIL_DIV(packing->bytes, CHUNK_BYTES); i++) {
        const int place = gpu->next_chunk;
        const chunk part = chunk_of(gpu, packing, i, place, true);
        gpu->next_chunk = (place + 1) % CHUNKS;
        TC_TRY(wait_for_chunk(gpu, place));
        move_chunk(gpu, part);
        TC_TRY(queue_chunk(gpu, part, place, true));
    }
    return TC_OK;
}

tc_status tc_gpu_download(tc_gpu *gpu, const tc_packing *packing)
{
    TC_TRY(prepare_staging(gpu));
    const int64_t count = TC_CEIL_DIV(packing->bytes, CHUNK_BYTES);
    for (int64_t queued = 0, taken = 0; taken < count; taken++) {
        for (; queued < TC_MIN(count, taken + CHUNKS); queued++) {
            const int place = (int)(queued % CHUNKS);
            const chunk part = chunk_of(gpu, packing, queued, place, false);
            TC_TRY(queue_chunk(gpu, part, place, queued + 1 < count));
        }
        const int place = (int)(taken % CHUNKS);
        TC_TRY(wait_for_chunk(gpu, place));
        move_chunk(gpu, chunk_of(gpu, packing, taken, place, false));
    }
    return TC_OK;
}

void tc_gpu_collect(const tc_gpu *gpu, void *written, void *dst, size_t bytes)
{
    if (bytes <= TASK_BYTES) {
        memcpy(dst, written, bytes);
        return;
    }
    const tc_image row = tc_packed_image(tc_host_buffer(dst), (int64_t)bytes, 1, 1, TC_U8);
    const tc_packing packing = {.host = tc_batch_list(&row, 1)};
    move_chunk(gpu, (chunk){&packing, 0, row.width, written, false});
}

tc_status tc_gpu_copy(tc_gpu *gpu, tc_buffer src, tc_buffer dst, size_t bytes)
{
    const bool upload = tc_on_host(src);
    if (bytes == 0)
        return TC_OK;
    if (!upload && !tc_on_host(dst)) {
        if (src.data == dst.data && src.offset == dst.offset)
            return TC_OK;
        gpu->queued++;
        return gpu->driver->copy(gpu->queue, src, dst, bytes);
    }
    if (tc_gpu_in_outbox(gpu, src))
        return tc_gpu_empty_outbox(gpu, src, tc_host_pointer(dst), bytes);
    const tc_image row = tc_packed_image(upload ? src : dst, (int64_t)bytes, 1, 1, TC_U8);
    const tc_packing packing = {
        .host = tc_batch_list(&row, 1), .device = upload ? dst : src, .bytes = (int64_t)bytes};
    return upload ? tc_gpu_upload(gpu, &packing) : tc_gpu_download(gpu, &packing);
}

tc_status tc_gpu_input(tc_gpu *gpu, tc_buffer src, size_t bytes, tc_buffer *out)
{
    if (!tc_on_host(src)) {
        *out = src;
        return tc_gpu_check(gpu, src, bytes);
    }
    TC_TRY(tc_gpu_scratch(gpu, bytes, 1, out));
    return tc_gpu_copy(gpu, src, *out, bytes);
}
