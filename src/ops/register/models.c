#include "ops/register/estimate.h"

/* A triangle is flat if the sine of its angle is below this, and a pivot is lost if elimination
 * leaves less than this share of it. */
constexpr double MIN_SINE = 1e-6;
constexpr double MIN_PIVOT = 1e-12;

/* A model changes the matrix's entries by a combination of its directions. */
typedef struct model_form {
    const char *name;
    int sample_size, freedoms;
    const double (*directions)[TC_ENTRIES];
} model_form;

/* The two shifts, then scaling and turning. */
static const double similar_directions[4][TC_ENTRIES] = {
    {[2] = 1}, {[5] = 1}, {[0] = 1, [4] = 1}, {[1] = -1, [3] = 1}};

static const double each_entry[TC_ENTRIES][TC_ENTRIES] = {
    {[0] = 1}, {[1] = 1}, {[2] = 1}, {[3] = 1}, {[4] = 1}, {[5] = 1}, {[6] = 1}, {[7] = 1}};

/* The best rigid transform is the best similarity with its scale taken out. */
static const model_form forms[TC_MODEL_COUNT] = {
    [TC_TRANSLATION] = {"translation", 1, 2, similar_directions},
    [TC_RIGID] = {"rigid", 2, 4, similar_directions},
    [TC_SIMILARITY] = {"similarity", 2, 4, similar_directions},
    [TC_AFFINE] = {"affine", 3, 6, each_entry},
    [TC_HOMOGRAPHY] = {"homography", 4, 8, each_entry},
};

const char *tc_model_name(tc_model model)
{
    return (unsigned)model < TC_MODEL_COUNT ? forms[model].name : nullptr;
}

tc_status tc_model_from_name(const char *name, tc_model *model)
{
    TC_REQUIRE_POINTER(name);
    TC_REQUIRE_POINTER(model);
    for (int i = 0; i < TC_MODEL_COUNT; i++) {
        if (strcmp(name, forms[i].name) == 0) {
            *model = (tc_model)i;
            return TC_OK;
        }
    }
    return TC_FAIL(TC_ERR_ARGUMENT,
                   "model is '%s'; it must be translation, rigid, similarity, affine or homography",
                   name);
}

int tc_sample_size(tc_model model)
{
    return forms[model].sample_size;
}

/* ---- Samples, whose points are measured from the first ---- */

static double dot(tc_point a, tc_point b)
{
    return a.x * b.x + a.y * b.y;
}

static double cross(tc_point a, tc_point b)
{
    return a.x * b.y - a.y * b.x;
}

/* Twice the signed area; 0 if the triangle is flat. */
static double area_of(tc_point a, tc_point b, tc_point c)
{
    const tc_point ab = {b.x - a.x, b.y - a.y}, ac = {c.x - a.x, c.y - a.y};
    const double area = cross(ab, ac);
    return area * area > MIN_SINE * MIN_SINE * dot(ab, ab) * dot(ac, ac) ? area : 0;
}

/* Makes a similarity rigid, and leaves the image of `fixed` where it is. */
static void remove_scale(double h[TC_ENTRIES], tc_point fixed)
{
    const double scale = hypot(h[0], h[3]);
    if (scale == 0)
        return;
    const double cosine = h[0] / scale, sine = h[3] / scale;
    h[2] += (h[0] - cosine) * fixed.x - (h[3] - sine) * fixed.y;
    h[5] += (h[3] - sine) * fixed.x + (h[0] - cosine) * fixed.y;
    h[0] = h[4] = cosine;
    h[1] = -sine;
    h[3] = sine;
}

static bool solve_similarity(tc_point from, tc_point to, double h[TC_ENTRIES])
{
    if (dot(from, from) == 0 || dot(to, to) == 0)
        return false;
    h[0] = h[4] = dot(from, to) / dot(from, from);
    h[3] = cross(from, to) / dot(from, from);
    h[1] = -h[3];
    return true;
}

/* The transform that takes points 1 and 2 to their partners with the given w, and 0 with w = 1. */
static bool solve_triangle(const tc_point *from, const tc_point *to, double w1, double w2,
                           double h[TC_ENTRIES])
{
    const double area = area_of(from[0], from[1], from[2]);
    if (area == 0 || area_of(to[0], to[1], to[2]) == 0)
        return false;
    const double first[3] = {w1 * to[1].x, w1 * to[1].y, w1 - 1};
    const double second[3] = {w2 * to[2].x, w2 * to[2].y, w2 - 1};
    for (ptrdiff_t row = 0; row < 3; row++) {
        h[3 * row] = (first[row] * from[2].y - second[row] * from[1].y) / area;
        h[3 * row + 1] = (second[row] * from[1].x - first[row] * from[2].x) / area;
    }
    return true;
}

/* Each corner's w is proportional to the growth of point 3's barycentric weight for that corner. */
static bool solve_homography(const tc_point *from, const tc_point *to, bool may_fold,
                             double h[TC_ENTRIES])
{
    double growth[3];
    for (int corner = 0; corner < 3; corner++) {
        const int b = (corner + 1) % 3, c = (corner + 2) % 3;
        const double before = area_of(from[3], from[b], from[c]);
        const double after = area_of(to[3], to[b], to[c]);
        if (before == 0 || after == 0)
            return false;
        growth[corner] = after / before;
    }
    const double whole = cross(from[1], from[2]) * cross(to[1], to[2]);
    const bool folds = whole * growth[0] < 0 || whole * growth[1] < 0 || whole * growth[2] < 0;
    return (may_fold || !folds) &&
           solve_triangle(from, to, growth[1] / growth[0], growth[2] / growth[0], h);
}

bool tc_solve_sample(tc_model model, const tc_pairs *pairs, const size_t *sample, bool may_fold,
                     tc_hypothesis *hypothesis)
{
    *hypothesis = (tc_hypothesis){.from = {pairs->x[sample[0]], pairs->y[sample[0]]},
                                  .to = {pairs->u[sample[0]], pairs->v[sample[0]]},
                                  .h = {[0] = 1, [4] = 1}};
    tc_point from[TC_MAX_SAMPLE] = {}, to[TC_MAX_SAMPLE] = {};
    for (int i = 1; i < forms[model].sample_size; i++) {
        from[i].x = pairs->x[sample[i]] - hypothesis->from.x;
        from[i].y = pairs->y[sample[i]] - hypothesis->from.y;
        to[i].x = pairs->u[sample[i]] - hypothesis->to.x;
        to[i].y = pairs->v[sample[i]] - hypothesis->to.y;
    }
    switch (model) {
    case TC_TRANSLATION:
        return true;
    case TC_RIGID:
    case TC_SIMILARITY:
        if (!solve_similarity(from[1], to[1], hypothesis->h))
            return false;
        if (model == TC_RIGID)
            remove_scale(hypothesis->h, (tc_point){from[1].x / 2, from[1].y / 2});
        return true;
    case TC_AFFINE:
        return solve_triangle(from, to, 1, 1, hypothesis->h);
    default:
        return solve_homography(from, to, may_fold, hypothesis->h);
    }
}

/* ---- Refinement ---- */

static double dot_entries(const double *a, const double *b)
{
    double sum = 0;
    for (int i = 0; i < TC_ENTRIES; i++)
        sum += a[i] * b[i];
    return sum;
}

/* a^T matrix b */
static double product_of(const tc_normal_equations *equations, const double *a, const double *b)
{
    double sum = 0;
    for (int i = 0; i < TC_ENTRIES; i++)
        sum += a[i] == 0 ? 0 : a[i] * dot_entries(equations->matrix[i], b);
    return sum;
}

/* Gauss-Jordan elimination, which needs no pivoting as the matrix is positive definite. It leaves
 * the solution in `gradient`. */
static bool solve(tc_normal_equations *equations, int size)
{
    double diagonal[TC_ENTRIES];
    for (int i = 0; i < size; i++)
        diagonal[i] = equations->matrix[i][i];
    for (int pivot = 0; pivot < size; pivot++) {
        const double *pivot_row = equations->matrix[pivot];
        if (!(pivot_row[pivot] > MIN_PIVOT * diagonal[pivot]))
            return false;
        for (int row = 0; row < size; row++) {
            const double factor =
                row == pivot ? 0 : equations->matrix[row][pivot] / pivot_row[pivot];
            for (int column = pivot; column < size; column++)
                equations->matrix[row][column] -= factor * pivot_row[column];
            equations->gradient[row] -= factor * equations->gradient[pivot];
        }
    }
    for (int i = 0; i < size; i++)
        equations->gradient[i] /= equations->matrix[i][i];
    return true;
}

double tc_take_step(tc_model model, const tc_normal_equations *equations, tc_hypothesis *hypothesis)
{
    const model_form *form = &forms[model];
    tc_normal_equations reduced = {};
    for (int a = 0; a < form->freedoms; a++) {
        reduced.gradient[a] = dot_entries(form->directions[a], equations->gradient);
        for (int b = 0; b < form->freedoms; b++)
            reduced.matrix[a][b] = product_of(equations, form->directions[a], form->directions[b]);
    }
    if (!solve(&reduced, form->freedoms))
        return 0;

    const tc_hypothesis before = *hypothesis;
    for (int a = 0; a < form->freedoms; a++)
        for (int i = 0; i < TC_ENTRIES; i++)
            hypothesis->h[i] += reduced.gradient[a] * form->directions[a][i];
    /* Without perspective, the shift's row holds the weighted sums of x, y and 1. */
    const double *moments = equations->matrix[2];
    if (model == TC_RIGID)
        remove_scale(hypothesis->h, (tc_point){moments[0] / moments[2], moments[1] / moments[2]});

    double change[TC_ENTRIES];
    for (int i = 0; i < TC_ENTRIES; i++)
        change[i] = hypothesis->h[i] - before.h[i];
    return product_of(equations, change, change) / moments[2];
}
