/* Read-only tables that stay on the device from call to call. */
#include <stdlib.h>

#include "core/host_memory.h"
#include "gpu/state.h"

/* Past either, a new table replaces the one unused for longest. */
constexpr int KEPT_TABLES = 64;
constexpr size_t KEPT_BYTES = 64 << 20;

static tc_table *find_table(const tc_gpu *gpu, const void *key, size_t key_bytes,
                            tc_table_filler *fill)
{
    for (size_t i = 0; i < gpu->table_count; i++) {
        tc_table *table = &gpu->tables[i];
        if (table->valid && table->key_bytes == key_bytes && table->fill == fill &&
            (key_bytes == 0 || memcmp(table->key, key, key_bytes) == 0))
            return table;
    }
    return nullptr;
}

static tc_status vacate_table(tc_gpu *gpu, tc_table **out)
{
    tc_table *oldest = nullptr;
    size_t kept_bytes = 0;
    for (size_t i = 0; i < gpu->table_count; i++) {
        tc_table *table = &gpu->tables[i];
        kept_bytes += table->block.bytes;
        if (!table->held_since && (!oldest || table->last_use < oldest->last_use))
            oldest = table;
    }
    if (!oldest || (gpu->table_count < KEPT_TABLES && kept_bytes < KEPT_BYTES)) {
        tc_table *tables =
            tc_host_grow(gpu->tables, &gpu->table_capacity, gpu->table_count + 1, sizeof *tables);
        if (!tables)
            return TC_ERR_MEMORY;
        gpu->tables = tables;
        oldest = &tables[gpu->table_count++];
        *oldest = (tc_table){};
    }
    oldest->valid = false;
    *out = oldest;
    return TC_OK;
}

static tc_status remember_key(tc_table *table, const void *key, size_t key_bytes,
                              tc_table_filler *fill)
{
    void *copy = tc_host_grow(table->key, &table->key_capacity, key_bytes, 1);
    if (!copy)
        return TC_ERR_MEMORY;
    table->key = key_bytes ? memcpy(copy, key, key_bytes) : copy;
    table->key_bytes = key_bytes;
    table->fill = fill;
    table->valid = true;
    return TC_OK;
}

static tc_status make_table(tc_gpu *gpu, const void *key, size_t key_bytes, tc_table_filler *fill,
                            size_t bytes, tc_table **table, tc_buffer *out)
{
    const void *data = key;
    if (fill) {
        void *filled = tc_cpu_scratch(gpu->cpu, bytes, 1);
        if (!filled)
            return TC_ERR_MEMORY;
        fill(key, filled);
        data = filled;
    }
    if (gpu->capturing)
        return tc_gpu_graph_memory(gpu, data, bytes, out);
    TC_TRY(vacate_table(gpu, table));
    TC_TRY(tc_gpu_grow(gpu, &(*table)->block, bytes));
    TC_TRY(
        tc_gpu_copy(gpu, tc_host_buffer(data), tc_gpu_buffer(gpu, (*table)->block.handle), bytes));
    return remember_key(*table, key, key_bytes, fill);
}

tc_status tc_gpu_derived_table(tc_gpu *gpu, const void *key, size_t key_bytes,
                               tc_table_filler *fill, size_t bytes, tc_buffer *out)
{
    tc_table *table = gpu->capturing ? nullptr : find_table(gpu, key, key_bytes, fill);
    if (!table) {
        /* The slot goes back at once, so that later requests get the same ones, warm or not. */
        const size_t host_mark = gpu->cpu->slots_used;
        const tc_status status = make_table(gpu, key, key_bytes, fill, bytes, &table, out);
        gpu->cpu->slots_used = host_mark;
        if (status != TC_OK || !table)
            return status;
    }
    table->last_use = ++gpu->table_uses;
    if (!table->held_since)
        table->held_since = table->last_use;
    *out = tc_gpu_buffer(gpu, table->block.handle);
    return TC_OK;
}

tc_status tc_gpu_table(tc_gpu *gpu, const void *data, size_t bytes, tc_buffer *out)
{
    return tc_gpu_derived_table(gpu, data, bytes, nullptr, bytes, out);
}

void tc_gpu_free_tables(tc_gpu *gpu)
{
    for (size_t i = 0; i < gpu->table_count; i++)
        if (gpu->tables[i].block.handle)
            gpu->driver->release(gpu->queue, TC_SCRATCH_MEMORY, gpu->tables[i].block);
}
