/* The inside of a tc_gpu, shared by the files of this folder alone. */
#ifndef TC_GPU_STATE_H
#define TC_GPU_STATE_H

#include "gpu/session.h"

/* A call's n-th request gets the n-th slot, grown if need be. */
typedef struct tc_slots {
    struct tc_slot {
        tc_block block;
        bool holds_zeros;
    } *items;
    size_t capacity, count, used;
} tc_slots;

typedef struct tc_table {
    tc_block block;
    tc_table_filler *fill;
    bool valid;
    void *key;
    size_t key_bytes, key_capacity;
    size_t last_use, held_since; /* on the clock of table_uses; held_since is 0 between calls */
} tc_table;

typedef struct tc_found_kernel {
    const tc_program *program;
    const char *variant, *name;
    void *handle;
} tc_found_kernel;

struct tc_gpu {
    const tc_driver *driver;
    void *queue;
    tc_gpu_traits traits;
    tc_cpu *cpu;
    int depth;
    bool capturing;

    tc_slots scratch, zeroed;

    tc_table *tables;
    size_t table_capacity, table_count;
    size_t table_uses; /* a clock that ticks at each use */

    tc_found_kernel *kernels;
    size_t kernel_capacity, kernel_count;

    /* Commands are counted, to know what the host has seen finish and what a signal stands for. */
    uint64_t queued, finished, signalled;
    const void *signalled_outbox;
    size_t watched_words; /* of that; 0 if a ticket stands for them */
    tc_block outbox;
    size_t outbox_used;

    tc_gpu *courier; /* a second stream, for uploads that overlap this one's work */
    tc_block staging;
    int next_chunk;
    struct tc_chunk_use {
        uint64_t command; /* the last to use this chunk of it */
        bool marked;
    } chunks[TC_QUEUE_MARKS];
};

static inline tc_buffer tc_gpu_buffer(const tc_gpu *gpu, void *handle)
{
    return (tc_buffer){handle, 0, gpu->traits.device};
}

/* scratch.c. Growing a block discards its contents. */
tc_status tc_gpu_grow(tc_gpu *gpu, tc_block *block, size_t bytes);
/* Memory that the graph being captured owns, holding `data`, or zeros for nullptr. */
tc_status tc_gpu_graph_memory(tc_gpu *gpu, const void *data, size_t bytes, tc_buffer *out);
/* Waits, and frees the slots that are not handed out. */
void tc_gpu_free_idle_scratch(tc_gpu *gpu);
void tc_gpu_free_slots(tc_gpu *gpu, tc_slots *slots);

/* tables.c */
void tc_gpu_free_tables(tc_gpu *gpu);

/* outbox.c */
bool tc_gpu_in_outbox(const tc_gpu *gpu, tc_buffer buffer);
/* Waits for what is in the outbox, and copies it. */
tc_status tc_gpu_empty_outbox(tc_gpu *gpu, tc_buffer src, void *dst, size_t bytes);

/* transfer.c. Host images, and where each begins in `bytes` of packed device memory. */
typedef struct tc_packing {
    tc_batch host;
    tc_views views;
    const tc_view *table;
    tc_buffer device;
    int64_t bytes;
} tc_packing;

tc_status tc_gpu_upload(tc_gpu *gpu, const tc_packing *packing);
tc_status tc_gpu_download(tc_gpu *gpu, const tc_packing *packing);
/* Copies what the device wrote. None of it is in the host's caches, so this takes threads. */
void tc_gpu_collect(const tc_gpu *gpu, void *written, void *dst, size_t bytes);

#endif
