#include "ops/register/estimate.h"
#include "runtime/call.h"

/* Keeps the reciprocal of a threshold's square finite. */
constexpr double MIN_THRESHOLD = 1e-100;

tc_estimate_options tc_estimate_defaults(void)
{
    return (tc_estimate_options){.model = TC_HOMOGRAPHY,
                                 .threshold = 3,
                                 .confidence = 0.999,
                                 .max_iterations = 10000,
                                 .max_chance = 1e-4};
}

static tc_status check_options(const tc_estimate_options *options)
{
    TC_REQUIRE(tc_model_name(options->model), "model is %d, which is no tc_model",
               (int)options->model);
    TC_REQUIRE(options->threshold >= MIN_THRESHOLD, "threshold is %g; it must be at least %g",
               options->threshold, MIN_THRESHOLD);
    TC_REQUIRE(options->confidence > 0 && options->confidence <= 1,
               "confidence is %g; it must be above 0 and at most 1", options->confidence);
    TC_REQUIRE(options->max_chance > 0 && options->max_chance <= 1,
               "max_chance is %g; it must be above 0 and at most 1", options->max_chance);
    TC_REQUIRE(options->max_iterations >= 1, "max_iterations is %d; it must be at least 1",
               options->max_iterations);
    if (options->max_iterations > TC_MAX_ESTIMATE_ITERATIONS)
        return TC_FAIL(TC_ERR_LIMIT, "max_iterations is %d; the limit is %d",
                       options->max_iterations, TC_MAX_ESTIMATE_ITERATIONS);
    return TC_OK;
}

/* Lists the inliers, and returns the sum of their squared errors. */
static double list_inliers(const tc_pairs *pairs, const double *squares, tc_inliers *inliers)
{
    double sum = 0, largest = 0;
    for (size_t i = 0; i < pairs->count; i++) {
        if (squares[i] <= pairs->threshold * pairs->threshold) {
            inliers->members[inliers->count++] = (uint32_t)i;
            sum += squares[i];
            largest = TC_MAX(largest, squares[i]);
        }
    }
    inliers->largest_error = sqrt(largest);
    return sum;
}

/* Moves the origins back. */
static void write_matrix(const tc_hypothesis *hypothesis, double matrix[3][3])
{
    for (int i = 0; i < 9; i++)
        matrix[i / 3][i % 3] = i < TC_ENTRIES ? hypothesis->h[i] : 1;
    for (int row = 0; row < 3; row++)
        matrix[row][2] -= matrix[row][0] * hypothesis->from.x + matrix[row][1] * hypothesis->from.y;
    const double last = matrix[2][2] != 0 ? matrix[2][2] : 1;
    for (int column = 0; column < 3; column++) {
        matrix[0][column] += hypothesis->to.x * matrix[2][column];
        matrix[1][column] += hypothesis->to.y * matrix[2][column];
        for (int row = 0; row < 3; row++)
            matrix[row][column] = matrix[row][column] / last + 0.0; /* never -0 */
    }
}

static tc_status estimate(tc_cpu *cpu, const tc_point *from, const tc_point *to, size_t count,
                          const tc_estimate_options *options, tc_transform *out, uint8_t *is_inlier)
{
    tc_pairs pairs;
    TC_TRY(tc_gather_pairs(cpu, from, to, count, options->threshold, &pairs));
    double *squares = tc_cpu_scratch(cpu, count + TC_PAIR_BLOCK, sizeof *squares);
    tc_inliers inliers = {.members = tc_cpu_scratch(cpu, count, sizeof *inliers.members)};
    uint8_t *marks = tc_cpu_scratch(cpu, count, sizeof *marks);
    if (!squares || !inliers.members || !marks)
        return TC_ERR_MEMORY;

    *out = (tc_transform){};
    if (is_inlier)
        memset(is_inlier, 0, count);
    const tc_error_loops *loops = TC_ISA_PICK(cpu->isa, tc_errors_cpu);
    tc_hypothesis best;
    if (!tc_find_consensus(loops, &pairs, options, &best))
        return TC_OK;
    loops->squared_errors(&pairs, &best, squares);
    const double sum = list_inliers(&pairs, squares, &inliers);
    if (!tc_is_convincing(&pairs, &inliers, options, marks))
        return TC_OK;

    *out = (tc_transform){
        .found = true, .inliers = inliers.count, .residual = sqrt(sum / (double)inliers.count)};
    write_matrix(&best, out->matrix);
    for (size_t i = 0; is_inlier && i < inliers.count; i++)
        is_inlier[pairs.origins[inliers.members[i]]] = 1;
    return TC_OK;
}

tc_status tc_estimate_transform(tc_context *ctx, const tc_point *from, const tc_point *to,
                                size_t count, const tc_estimate_options *options, tc_transform *out,
                                uint8_t *is_inlier)
{
    const tc_estimate_options given = options ? *options : tc_estimate_defaults();
    TC_TRY(check_options(&given));
    TC_REQUIRE(from || count == 0, "from is null");
    TC_REQUIRE(to || count == 0, "to is null");
    TC_REQUIRE_POINTER(out);
    if (count > INT32_MAX)
        return TC_FAIL(TC_ERR_LIMIT, "there are %zu pairs; the limit is %d", count, INT32_MAX);
    tc_call call;
    TC_TRY(TC_CALL_BEGIN(&call, ctx, TC_DATA_JOB, {TC_CPU, 0}));
    return tc_call_end(&call, estimate(call.cpu, from, to, count, &given, out, is_inlier));
}
