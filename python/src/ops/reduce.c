/* tercel.norm and tercel.min_max_loc. */
#include "binding.h"

static const tcpy_field extremes_fields[] = {
    {"min", "The least value; 0 if there is none.", offsetof(tc_extremes, min), TC_F64, 0},
    {"max", "The greatest value; 0 if there is none.", offsetof(tc_extremes, max), TC_F64, 0},
    {"min_loc", "Where it first occurs, as (x, y); else (-1, -1).", offsetof(tc_extremes, min_x),
     TC_S32, 2},
    {"max_loc", "The same for the greatest.", offsetof(tc_extremes, max_x), TC_S32, 2},
    {0},
};

static tcpy_record extremes_record = {
    .name = "tercel.Extremes",
    .doc = "The least and greatest values of an image, and their positions.",
    .fields = extremes_fields,
    .struct_bytes = sizeof(tc_extremes),
};

TCPY_FUNCTION(
    norm,
    "(a, b=None, *, kind='l2', mask=None, relative=False, layout=None, out=None, "
    "device=None)",
    "Return the norm of an image, or of a - b, over all channels; for a batch, an array.\n"
    "\n"
    "`kind` is 'inf', 'l1', 'l2' or 'l2sqr'. Differences do not wrap or saturate.\n"
    "`mask` selects the pixels where it is not zero. `relative` divides by b's norm.\n"
    "`out` is a float64 array with a value per image; on a GPU, the call does not wait.")
{
    enum { A, B, KIND, MASK, RELATIVE, LAYOUT, OUT };
    static const char *const kinds[] = {[TC_NORM_L2] = "l2",
                                        [TC_NORM_L2SQR] = "l2sqr",
                                        [TC_NORM_L1] = "l1",
                                        [TC_NORM_INF] = "inf",
                                        nullptr};
    tc_norm_options options = tc_norm_defaults();
    int kind = (int)options.kind;
    tcpy_images a, b, masks;
    tcpy_results norms;
    if (!tcpy_read_choice(call, KIND, kinds, &kind) ||
        !tcpy_read_bool(call, RELATIVE, &options.relative) || !tcpy_read_images(call, A, &a) ||
        !tcpy_read_images(call, B, &b) || !tcpy_read_masks(call, MASK, &a, &masks) ||
        !tcpy_prepare_results(call, OUT, &a, nullptr, &norms))
        return nullptr;
    options.kind = (tc_norm_kind)kind;
    if (!TCPY_RUN(call,
                  tc_norm_batch(call->ctx, a.batch, b.batch, masks.batch, &options, norms.buffer)))
        return nullptr;
    return tcpy_finish_results(&norms);
}

TCPY_FUNCTION(min_max_loc,
              "(image, *, mask=None, all_channels=False, layout=None, out=None, device=None)",
              "Return the Extremes of an image; for a batch, each field is an array.\n"
              "\n"
              "Ties go to the first in row-major order, and NaN is skipped. Several channels are\n"
              "an error, unless `all_channels` asks to search them together.\n"
              "`out` is a float64 array of four values per image, the last two of which hold the\n"
              "positions as four int32; on a GPU, the call does not wait.")
{
    enum { IMAGE, MASK, ALL_CHANNELS, LAYOUT, OUT };
    bool all_channels = false;
    tcpy_images images, masks;
    tcpy_results extremes;
    if (!tcpy_read_bool(call, ALL_CHANNELS, &all_channels) ||
        !tcpy_read_images(call, IMAGE, &images))
        return nullptr;
    if (images.first.channels > 1 && !all_channels) {
        tcpy_blame(call, IMAGE, PyExc_ValueError,
                   "has %d channels; pass one, or all_channels=True to search them together",
                   images.first.channels);
        return nullptr;
    }
    if (!tcpy_read_masks(call, MASK, &images, &masks) ||
        !tcpy_prepare_results(call, OUT, &images, &extremes_record, &extremes) ||
        !TCPY_RUN(call, tc_min_max_batch(call->ctx, images.batch, masks.batch, extremes.buffer)))
        return nullptr;
    return tcpy_finish_results(&extremes);
}

static PyMethodDef functions[] = {TCPY_ENTRY(norm), TCPY_ENTRY(min_max_loc), {0}};
static tcpy_record *const records[] = {&extremes_record, nullptr};
const tcpy_part tcpy_reduce_part = {functions, records};
