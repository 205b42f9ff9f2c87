/* SURF's stages on the CPU, cut into tasks for its threads. */
#include "core/sort.h"
#include "ops/surf/cpu_loops.h"
#include "ops/surf/descriptor_math.h"
#include "ops/surf/job.h"
#include "ops/surf/order_math.h"

/* The work that repays waking a thread, and that of one task. */
constexpr int PIXELS_PER_THREAD = 10000;
constexpr int KEYPOINTS_PER_THREAD = 8;
constexpr int ANGLES_PER_TASK = 16;
constexpr int DESCRIPTORS_PER_TASK = 4;
#define QUAD_ROWS_PER_TASK (8 * TC_SURF_QUAD_ROWS)

constexpr uint32_t LEFT_OUT = UINT32_MAX;

static tc_surf_table table_at(tc_batch tables, size_t index)
{
    if (tables.count == 0)
        return (tc_surf_table){};
    const tc_image image = tc_batch_image(tables, index);
    return (tc_surf_table){tc_host_pointer(image.pixels), (tc_s32)image.width - 1,
                           (tc_s32)image.height - 1,
                           (tc_u32)((size_t)image.stride / sizeof(tc_u32))};
}

static int threads_for_pixels(const tc_surf_job *job)
{
    return tc_cpu_threads_for(job->call.cpu, tc_batch_pixels(job->grey), PIXELS_PER_THREAD);
}

/* ---- Finding ---- */

typedef struct search_job {
    const tc_surf_job *job;
    tc_surf_planes *planes; /* for each worker */
    tc_u32 *counts;
    tc_surf_list list;
} search_job;

static void search_task(void *argument, size_t index, int worker)
{
    search_job *search = argument;
    const tc_surf_job *job = search->job;
    const tc_part part = tc_spread_part(&job->tiles, index);
    const tc_surf_table table = table_at(job->tables, (size_t)part.image);
    const tc_surf_tile_job tile = {
        .table = table,
        .mask = table_at(job->mask_tables, (size_t)part.image),
        .tile = tc_surf_tile_at(tc_surf_search_of(&job->options), table, TC_SURF_CPU_TILE_COLUMNS,
                                TC_SURF_CPU_TILE_ROWS, part.index, part.count),
        .threshold = job->options.threshold,
        .image = (tc_u32)part.image,
        .planes = &search->planes[worker],
        .list = &search->list,
    };
    const tc_u32 found = (*TC_ISA_PICK(job->call.cpu->isa, tc_surf_search_tile))(&tile);
    __atomic_fetch_add(&search->counts[part.image], found, __ATOMIC_RELAXED);
}

static tc_status search(tc_surf_job *job, tc_buffer report)
{
    const int threads = threads_for_pixels(job);
    search_job work = {job,
                       tc_cpu_scratch(job->call.cpu, (size_t)threads, sizeof(tc_surf_planes)),
                       tc_host_pointer(report),
                       {tc_host_pointer(job->found), job->capacity, 0}};
    if (!work.planes)
        return TC_ERR_MEMORY;
    memset(work.counts, 0, job->images * sizeof *work.counts);
    tc_parallel_for(threads, (size_t)job->tiles.parts.count, search_task, &work);

    const tc_surf_census census = {.found = work.list.count};
    memcpy(work.counts + job->images, &census, sizeof census);
    for (size_t i = 0; i < job->images && census.found <= job->capacity; i++)
        work.counts[i] = TC_MIN(work.counts[i], tc_surf_limit_of(job));
    return TC_OK;
}

static tc_status adopt(tc_surf_job *job, tc_surf_found *found)
{
    job->found = tc_host_buffer(found);
    return TC_OK;
}

/* ---- Delivering. Keypoints are taken in the order found, which keeps their pixels cached. ---- */

typedef struct delivery {
    const tc_surf_job *job;
    const tc_surf_found *found;
    tc_u32 *slots; /* each one's place in the results, or LEFT_OUT */
    tc_surf_point *keypoints;
    float *descriptors;
    tc_surf_compass compass;
    tc_spread bands;
} delivery;

/* Sorts by one key, and then each run of ties by the next. The items' values index `found`. */
// NOLINTNEXTLINE(misc-no-recursion)
static void sort_keypoints(const tc_surf_found *found, tc_keyed *items, tc_keyed *spare,
                           size_t count, int key_number)
{
    for (size_t i = 0; i < count; i++)
        items[i].key = tc_surf_order_key(found + items[i].value, key_number);
    tc_sort_by_key(items, spare, count);
    if (key_number + 1 == TC_SURF_ORDER_KEYS)
        return;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && items[end].key == items[first].key)
            end++;
        if (end - first > 1)
            sort_keypoints(found, items + first, spare, end - first, key_number + 1);
    }
}

static tc_status assign_slots(delivery *work, tc_u32 capacity)
{
    const tc_surf_job *job = work->job;
    const tc_u32 count = job->census.found, limit = tc_surf_limit_of(job);
    tc_keyed *sorted = tc_cpu_scratch(job->call.cpu, count, 2 * sizeof *sorted);
    if (!sorted)
        return TC_ERR_MEMORY;
    for (tc_u32 i = 0; i < count; i++)
        sorted[i].value = i;
    if (!job->provided)
        sort_keypoints(work->found, sorted, sorted + count, count, 0);
    tc_u32 image = 0, rank = 0, slot = 0;
    for (tc_u32 i = 0; i < count; i++, rank++) {
        const size_t index = sorted[i].value;
        if (work->found[index].image != image) {
            image = work->found[index].image;
            rank = 0;
        }
        work->slots[index] = rank < limit && slot < capacity ? slot++ : LEFT_OUT;
    }
    return TC_OK;
}

static void fill_compass(tc_surf_compass *compass)
{
    tc_surf_fill_disc(nullptr, compass->disc);
    for (int more = 0; more < 2; more++)
        for (int i = 0; i < TC_SURF_TAKERS_LENGTH; i++)
            compass->takers[more * TC_SURF_TAKERS_LENGTH + i] =
                i % TC_SURF_SECTORS < TC_SURF_SECTORS_TAKING + more ? 1.0f : 0.0f;
}

static void orient_task(void *argument, size_t task, [[maybe_unused]] int worker)
{
    const delivery *work = argument;
    const tc_surf_job *job = work->job;
    const tc_surf_orienter measure = *TC_ISA_PICK(job->call.cpu->isa, tc_surf_measure_angle);
    const size_t end = TC_MIN((task + 1) * ANGLES_PER_TASK, job->census.found);
    for (size_t i = task * ANGLES_PER_TASK; i < end; i++) {
        if (work->slots[i] == LEFT_OUT)
            continue;
        tc_surf_point point = work->found[i].point;
        if (!job->options.upright)
            point.angle =
                measure(&work->compass, table_at(job->tables, work->found[i].image), &point);
        work->keypoints[work->slots[i]] = point;
    }
}

static int64_t count_quad_tasks(const void *argument, size_t index)
{
    const tc_image image = tc_batch_image(*(const tc_batch *)argument, index);
    return tc_is_empty(&image) ? 0 : TC_CEIL_DIV(image.height, QUAD_ROWS_PER_TASK);
}

static void quads_task(void *argument, size_t task, [[maybe_unused]] int worker)
{
    const delivery *work = argument;
    const tc_surf_job *job = work->job;
    const tc_part part = tc_spread_part(&work->bands, task);
    const tc_image grey = tc_batch_image(job->grey, (size_t)part.image);
    const tc_surf_table table = table_at(job->tables, (size_t)part.image);
    const int end = TC_MIN((part.index + 1) * QUAD_ROWS_PER_TASK, table.height);
    for (int top = part.index * QUAD_ROWS_PER_TASK; top < end; top += TC_SURF_QUAD_ROWS)
        TC_ISA_PICK(job->call.cpu->isa, tc_surf_describer_loops)->make_band(&grey, table, top);
}

static void describe_task(void *argument, size_t task, [[maybe_unused]] int worker)
{
    const delivery *work = argument;
    const tc_surf_job *job = work->job;
    const tc_surf_describer *loops = TC_ISA_PICK(job->call.cpu->isa, tc_surf_describer_loops);
    const size_t length = (size_t)tc_surf_descriptor_length(job->options.extended);
    const size_t end = TC_MIN((task + 1) * DESCRIPTORS_PER_TASK, job->census.found);
    for (size_t i = task * DESCRIPTORS_PER_TASK; i < end; i++)
        if (work->slots[i] != LEFT_OUT)
            loops->describe(table_at(job->tables, work->found[i].image),
                            &work->keypoints[work->slots[i]], job->options.upright,
                            job->options.extended, work->descriptors + work->slots[i] * length);
}

static tc_status deliver(tc_surf_job *job, const tc_surf_results *results)
{
    const size_t count = job->census.found;
    delivery work = {.job = job,
                     .found = tc_host_pointer(job->found),
                     .slots = tc_cpu_scratch(job->call.cpu, count, sizeof(tc_u32)),
                     .keypoints = tc_host_pointer(results->keypoints)};
    if (!work.slots)
        return TC_ERR_MEMORY;
    TC_TRY(assign_slots(&work, results->capacity));
    fill_compass(&work.compass);
    const int threads = tc_cpu_threads_for(job->call.cpu, results->capacity, KEYPOINTS_PER_THREAD);
    tc_parallel_for(threads, TC_CEIL_DIV(count, ANGLES_PER_TASK), orient_task, &work);
    if (!results->descriptors.data)
        return TC_OK;

    work.descriptors = tc_host_pointer(results->descriptors);
    TC_TRY(tc_spread_batch(&job->call, job->images, job->grey.stacked, count_quad_tasks, &job->grey,
                           &work.bands));
    tc_parallel_for(threads_for_pixels(job), (size_t)work.bands.parts.count, quads_task, &work);
    tc_parallel_for(threads, TC_CEIL_DIV(count, DESCRIPTORS_PER_TASK), describe_task, &work);
    return TC_OK;
}

const tc_surf_backend tc_surf_cpu_backend = {TC_SURF_CPU_TILE_COLUMNS, TC_SURF_CPU_TILE_ROWS,
                                             search, adopt, deliver};
