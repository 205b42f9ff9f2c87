/* The parts of tc_estimate_transform:
 *
 *   pairs.c       orders the pairs for sampling, and gives each its vote
 *   errors_cpu.c  the vector loops that compare a hypothesis with the pairs
 *   models.c      solves a model for a sample, and takes one step of refining it
 *   consensus.c   draws samples, and keeps and refines the best supported hypothesis
 *   evidence.c    decides whether its inliers are more than chance */
#ifndef TC_OPS_REGISTER_ESTIMATE_H
#define TC_OPS_REGISTER_ESTIMATE_H

#include <tercel/transform.h>

#include "cpu/cpu.h"

/* ---- Pairs ---- */

/* The arrays of doubles are padded to a multiple of this, with pairs that are never inliers. */
#define TC_PAIR_BLOCK 8

/* The usable pairs, from (x, y) to (u, v), in an order in which any beginning is a fair sample. */
typedef struct tc_pairs {
    size_t count;
    double threshold; /* finite */
    double *x, *y, *u, *v;
    /* Pairs that lead into one cell of a grid as fine as the threshold share one vote. Otherwise a
     * transform that collapses the plane would win wherever many pairs lead to one point. */
    double *votes;
    double *votes_before; /* count + 1 running totals */
    uint32_t *cells;      /* the first pair that leads into the same cell */
    uint32_t *origins;    /* its index in the caller's arrays */
} tc_pairs;

tc_status tc_gather_pairs(tc_cpu *cpu, const tc_point *from, const tc_point *to, size_t count,
                          double threshold, tc_pairs *pairs);

/* SplitMix64 (Steele, Lea and Flood, 2014). */
static inline uint64_t tc_next_random(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* ---- Hypotheses ---- */

#define TC_ENTRIES 8
#define TC_MAX_SAMPLE 4

/* A matrix whose ninth entry is 1, between planes whose origins are moved to one of its inliers.
 * That keeps the equations well conditioned, wherever the points lie. */
typedef struct tc_hypothesis {
    tc_point from, to;
    double h[TC_ENTRIES];
} tc_hypothesis;

/* The Gauss-Newton equations for a change to the entries: matrix * change = gradient. */
typedef struct tc_normal_equations {
    double matrix[TC_ENTRIES][TC_ENTRIES], gradient[TC_ENTRIES];
} tc_normal_equations;

/* A pair's loss is 1 - (1 - t)^2, where t is (error / threshold)^2, and at most 1. Since it levels
 * off smoothly, refinement reaches one result from any nearby start.
 * `begin` is a multiple of TC_PAIR_BLOCK; so is `end`, unless it is the count. */
typedef struct tc_error_loops {
    /* Each loss times its vote, summed. */
    double (*total_loss)(const tc_pairs *pairs, const tc_hypothesis *hypothesis, size_t begin,
                         size_t end);
    void (*linearise)(const tc_pairs *pairs, const tc_hypothesis *hypothesis, size_t end,
                      tc_normal_equations *equations);
    /* For all pairs and their padding. */
    void (*squared_errors)(const tc_pairs *pairs, const tc_hypothesis *hypothesis, double *squares);
} tc_error_loops;

TC_ISA_DECLARE(tc_error_loops, tc_errors_cpu);

/* The pairs that determine a model. */
int tc_sample_size(tc_model model);

/* False if the sample's points coincide or line up; or if, unless `may_fold`, no view of a plane
 * could give it, because some of its triangles are mirrored and others are not. */
bool tc_solve_sample(tc_model model, const tc_pairs *pairs, const size_t *sample, bool may_fold,
                     tc_hypothesis *hypothesis);

/* Solves the equations within the model, and applies the change. Returns the mean squared distance
 * that this moves the inliers: 0 if they do not determine a change. */
double tc_take_step(tc_model model, const tc_normal_equations *equations,
                    tc_hypothesis *hypothesis);

/* ---- Search and verdict ---- */

/* False if no sample could be solved. */
bool tc_find_consensus(const tc_error_loops *loops, const tc_pairs *pairs,
                       const tc_estimate_options *options, tc_hypothesis *best);

/* The indices of some pairs. */
typedef struct tc_inliers {
    uint32_t *members;
    size_t count;
    double largest_error;
} tc_inliers;

/* Whether inliers are as options->max_chance demands. `marks` is room for a byte per pair. */
bool tc_is_convincing(const tc_pairs *pairs, const tc_inliers *inliers,
                      const tc_estimate_options *options, uint8_t *marks);

#endif
