#include <limits.h>
#include <stddef.h>

#include "binding.h"

enum { QUERY, TRAIN, QUERY_SIGNS, TRAIN_SIGNS, FIRST_OPTION };

static tcpy_record neighbours_record = {
    .name = "tercel.Neighbours",
    .doc = "For each query, its nearest and its second nearest train descriptor.",
    .fields = (const tcpy_field[]){{"indices", "(N, 2) int32; -1 where there is none",
                                    offsetof(tc_neighbours, index), TC_S32, 2},
                                   {"distances", "(N, 2) float32; infinite where there is none",
                                    offsetof(tc_neighbours, distance), TC_F32, 2},
                                   {0}},
    .struct_bytes = sizeof(tc_neighbours),
};

static tcpy_record matches_record = {
    .name = "tercel.Matches",
    .doc = "Arrays with an entry for each match, by ascending query.",
    .fields =
        (const tcpy_field[]){
            {"query", "int32 rows of the query set", offsetof(tc_match_pair, query), TC_S32, 0},
            {"train", "int32 rows of the train set", offsetof(tc_match_pair, train), TC_S32, 0},
            {"distance", "float32", offsetof(tc_match_pair, distance), TC_F32, 0},
            {0}},
    .struct_bytes = sizeof(tc_match_pair),
};

static bool read_signs(tcpy_call *call, int index, tc_descriptors *set)
{
    tcpy_array signs;
    if (!call->arguments[index])
        return true;
    if (!tcpy_read_array(call, index, &signs))
        return false;
    /* Other types are converted; a column of keypoints is read where it lies. */
    if (signs.type != TC_S32 && !tcpy_read_packed(call, index, TC_F32, &signs))
        return false;
    if (signs.ndim != 1 || signs.shape[0] != set->count)
        return TCPY_REFUSE(call, index, PyExc_ValueError, "must have the shape (%lld,)",
                           (long long)set->count);
    set->signs = signs.data;
    set->sign_stride = signs.strides[0];
    return true;
}

static bool read_set(tcpy_call *call, int index, int signs_index, tc_descriptors *set)
{
    tcpy_array values;
    if (!tcpy_read_packed(call, index, TC_F32, &values))
        return false;
    if (values.ndim != 2 || values.shape[1] > INT_MAX)
        return TCPY_REFUSE(call, index, PyExc_ValueError, "must have the shape (count, length)");
    *set = tc_packed_descriptors(values.data, values.shape[0], (int)values.shape[1]);
    return read_signs(call, signs_index, set);
}

TCPY_FUNCTION(nearest, "(query, train, query_signs=None, train_signs=None, out=None, device=None)",
              "tercel.nearest for one pair of arrays.")
{
    enum { OUT = FIRST_OPTION, WORDS = sizeof(tc_neighbours) / sizeof(int32_t) };
    tc_descriptors query, train;
    tcpy_array out;
    if (!read_set(call, QUERY, QUERY_SIGNS, &query) ||
        !read_set(call, TRAIN, TRAIN_SIGNS, &train) ||
        !tcpy_output_array(call, OUT, TC_S32, TCPY_SHAPE(query.count, WORDS), &out) ||
        !TCPY_RUN(call, tc_nearest(call->ctx, &query, &train, out.data)))
        return nullptr;
    return tcpy_columns(&neighbours_record, &out, 0, query.count);
}

TCPY_FUNCTION(match,
              "(query, train, query_signs=None, train_signs=None, ratio=None, cross_check=False, "
              "device=None)",
              "tercel.match for one pair of arrays.")
{
    enum { RATIO = FIRST_OPTION, CROSS_CHECK };
    tc_descriptors query, train;
    tc_match_options options = {.ratio = 0};
    if (!read_set(call, QUERY, QUERY_SIGNS, &query) ||
        !read_set(call, TRAIN, TRAIN_SIGNS, &train) ||
        !tcpy_read_double(call, RATIO, &options.ratio) ||
        !tcpy_read_bool(call, CROSS_CHECK, &options.cross_check))
        return nullptr;
    size_t found = 0;
    tc_storage *matches = tcpy_new_storage(call, (tc_device){TC_CPU, 0});
    if (!matches || !TCPY_RUN(call, tc_match(call->ctx, &query, &train, &options, matches, &found)))
        return nullptr;
    const tcpy_array bytes = tcpy_storage_bytes(matches);
    return tcpy_columns(&matches_record, &bytes, 0, (int64_t)found);
}

static PyMethodDef functions[] = {TCPY_ENTRY(nearest), TCPY_ENTRY(match), {0}};
static tcpy_record *const records[] = {&neighbours_record, &matches_record, nullptr};
const tcpy_part tcpy_match_part = {functions, records};
