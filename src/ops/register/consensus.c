/* Random sample consensus with local optimisation (Chum, Matas and Kittler, 2003): a sample that
 * comes near the best so far is refined before it is compared. */
#include "ops/register/estimate.h"

/* Even a clean set gets this many samples, since noise makes some poor starts. */
constexpr int MIN_ITERATIONS = 50;

/* A hypothesis meets the pairs in doubling stretches, until this many votes back it or it is clear
 * that it trails. */
constexpr int FIRST_STRETCH = 64;
constexpr int ENOUGH_SUPPORT = 1000;

/* A sample is refined if it has this much of the best sample's support; or all of it, if that is
 * a majority, which leaves no room for a rival. */
constexpr double PROMISING = 0.9;

/* Refinement stops after so many steps, or one that moves the inliers by this share of the
 * threshold; or of a pixel, if that is less. */
constexpr int TRIAL_STEPS = 8;
constexpr double TRIAL_MOVE = 1e-2;
constexpr int FINAL_STEPS = 50;
constexpr double FINAL_MOVE = 1e-5;

typedef struct search {
    const tc_error_loops *loops;
    const tc_pairs *pairs;
    tc_model model;
} search;

/* The mean loss over the first `end` pairs. Support is the rest of their votes. */
typedef struct rating {
    double loss;
    size_t end;
} rating;

/* Gives up, with an infinite loss, once a support of `wanted` per vote has become unlikely. */
static rating rate(const search *s, const tc_hypothesis *hypothesis, double wanted)
{
    double loss = 0;
    for (size_t begin = 0, end = FIRST_STRETCH;; begin = end, end *= 2) {
        end = TC_MIN(end, s->pairs->count);
        loss += s->loops->total_loss(s->pairs, hypothesis, begin, end);
        const double votes = s->pairs->votes_before[end], support = votes - loss;
        if (end == s->pairs->count || support >= ENOUGH_SUPPORT)
            return (rating){loss / votes, end};
        if (support < wanted * votes - 3 * sqrt(wanted * votes))
            return (rating){INFINITY, end};
    }
}

/* Iteratively reweighted least squares on the first `end` pairs. */
static void refine(const search *s, tc_hypothesis *hypothesis, size_t end, int steps, double move)
{
    const double enough = move * fmin(s->pairs->threshold, 1);
    for (int step = 0; step < steps; step++) {
        tc_normal_equations equations;
        s->loops->linearise(s->pairs, hypothesis, end, &equations);
        if (!(tc_take_step(s->model, &equations, hypothesis) > enough * enough))
            return;
    }
}

/* A pair is drawn in proportion to its vote. */
static size_t draw_pair(const tc_pairs *pairs, uint64_t *random)
{
    const double share = (double)(tc_next_random(random) >> 11) * 0x1p-53;
    const double target = share * pairs->votes_before[pairs->count];
    size_t first = 0;
    for (size_t span = pairs->count; span > 1; span -= span / 2)
        first += pairs->votes_before[first + span / 2] <= target ? span / 2 : 0;
    return first;
}

static bool is_among(const size_t *sample, int count, size_t pair)
{
    for (int i = 0; i < count; i++)
        if (sample[i] == pair)
            return true;
    return false;
}

static void draw_sample(const tc_pairs *pairs, int size, uint64_t *random, size_t *sample)
{
    for (int i = 0; i < size; i++) {
        sample[i] = draw_pair(pairs, random);
        while (is_among(sample, i, sample[i]))
            sample[i] = sample[i] + 1 < pairs->count ? sample[i] + 1 : 0;
    }
}

/* How many samples it takes to draw one of inliers alone. Support understates their share, which
 * allows for such samples as are too noisy to be of use. */
static double samples_needed(double support, int sample_size, double confidence)
{
    const double clean = pow(TC_CLAMP(support, 0, 1), sample_size);
    return clean > 0 ? fmax(log1p(-confidence) / log1p(-clean), MIN_ITERATIONS) : INFINITY;
}

bool tc_find_consensus(const tc_error_loops *loops, const tc_pairs *pairs,
                       const tc_estimate_options *options, tc_hypothesis *best)
{
    const search s = {loops, pairs, options->model};
    const int size = tc_sample_size(options->model);
    if (pairs->count < (size_t)size)
        return false;
    const bool may_fold = options->max_chance == 1 && pairs->count == (size_t)size;

    uint64_t random = options->seed;
    double best_loss = INFINITY, wanted = 0, needed = INFINITY;
    for (int drawn = 0; drawn < options->max_iterations && drawn < needed; drawn++) {
        size_t sample[TC_MAX_SAMPLE];
        tc_hypothesis hypothesis;
        draw_sample(pairs, size, &random, sample);
        if (!tc_solve_sample(options->model, pairs, sample, may_fold, &hypothesis))
            continue;
        const rating rough = rate(&s, &hypothesis, wanted);
        /* A sample that only its own pairs support has nothing to be refined on. */
        const double support = 1 - rough.loss;
        const bool alone = support * pairs->votes_before[rough.end] <= size;
        if (support < wanted || (alone && rough.loss >= best_loss))
            continue;
        wanted = fmax(wanted, support > 0.5 ? support : PROMISING * support);
        refine(&s, &hypothesis, rough.end, TRIAL_STEPS, TRIAL_MOVE);
        const double loss = rate(&s, &hypothesis, wanted).loss;
        if (loss < best_loss) {
            *best = hypothesis;
            best_loss = loss;
            needed = samples_needed(1 - loss, size, options->confidence);
        }
    }
    if (isinf(best_loss))
        return false;
    refine(&s, best, pairs->count, FINAL_STEPS, FINAL_MOVE);
    return true;
}
