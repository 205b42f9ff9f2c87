/* Shares a search among threads: by blocks of queries, and by parts of the train set too if the
 * blocks are few. */
#include "ops/match/search_cpu.h"

constexpr double PRODUCTS_PER_THREAD = 2e6;
constexpr int TASKS_PER_THREAD = 4;
constexpr int MIN_PART_TRAINS = 1024;

typedef struct search_job {
    const tc_search_loops *loops;
    tc_search search;
    int64_t parts;
    float *panels;     /* for each thread */
    tc_best_two *best; /* for each part, then each query */
} search_job;

static tc_range part_of(int64_t count, int64_t part, int64_t parts)
{
    return (tc_range){count * part / parts, count * (part + 1) / parts};
}

static void find_biases_task(void *argument, size_t index, [[maybe_unused]] int worker)
{
    const search_job *job = argument;
    const int64_t begin = (int64_t)index * MIN_PART_TRAINS;
    const tc_range trains = {begin, TC_MIN(begin + MIN_PART_TRAINS, job->search.train->count)};
    job->loops->find_biases(&job->search, trains);
}

static void search_task(void *argument, size_t index, int worker)
{
    const search_job *job = argument;
    const tc_descriptors *query = job->search.query;
    const int64_t part = (int64_t)index % job->parts;
    const int64_t begin = (int64_t)index / job->parts * TC_QUERY_BLOCK;
    const tc_range queries = {begin, TC_MIN(begin + TC_QUERY_BLOCK, query->count)};
    job->loops->search(&job->search, queries, part_of(job->search.train->count, part, job->parts),
                       job->panels + (size_t)worker * TC_QUERY_BLOCK * query->length,
                       job->best + part * query->count + begin);
}

static void merge_parts(const search_job *job, tc_neighbours *out)
{
    const int64_t queries = job->search.query->count;
    for (int64_t query = 0; query < queries; query++) {
        tc_best_two best = job->best[query];
        for (int64_t part = 1; part < job->parts; part++) {
            const tc_best_two other = job->best[part * queries + query];
            best = tc_with_rank(tc_with_rank(best, other.first), other.second);
        }
        out[query] = (tc_neighbours){
            {tc_rank_index(best.first), tc_rank_index(best.second)},
            {tc_sqrt(tc_rank_square(best.first)), tc_sqrt(tc_rank_square(best.second))}};
    }
}

tc_status tc_nearest_on_cpu(tc_cpu *cpu, const tc_descriptors *query, const tc_descriptors *train,
                            tc_neighbours *out)
{
    /* However few the queries, reading a train descriptor costs as much as screening several. */
    const double work = (double)(query->count + 16) * (double)train->count * query->length;
    const int threads = tc_cpu_threads_for(cpu, work, PRODUCTS_PER_THREAD);
    const int64_t blocks = TC_CEIL_DIV(query->count, TC_QUERY_BLOCK);
    const int64_t wanted_parts = threads > 1 ? TC_CEIL_DIV(TASKS_PER_THREAD * threads, blocks) : 1;
    const int64_t most_parts = TC_MAX(TC_CEIL_DIV(train->count, MIN_PART_TRAINS), 1);

    search_job job = {.loops = TC_ISA_PICK(cpu->isa, tc_search_cpu),
                      .search = {query, train, nullptr},
                      .parts = TC_MIN(wanted_parts, most_parts)};
    job.panels =
        tc_cpu_scratch(cpu, (size_t)threads * TC_QUERY_BLOCK * query->length, sizeof *job.panels);
    job.best = tc_cpu_scratch(cpu, (size_t)(job.parts * query->count), sizeof *job.best);
    if (!job.panels || !job.best)
        return TC_ERR_MEMORY;
    if (tc_repay_screening(query->count, query->length)) {
        job.search.train_biases = tc_cpu_scratch(cpu, (size_t)train->count, sizeof(float));
        if (!job.search.train_biases)
            return TC_ERR_MEMORY;
        tc_parallel_for(threads, (size_t)most_parts, find_biases_task, &job);
    }
    tc_parallel_for(threads, (size_t)(blocks * job.parts), search_task, &job);
    merge_parts(&job, out);
    return TC_OK;
}
