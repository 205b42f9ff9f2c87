/* Reading OpenCV's detector files. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "core/host_memory.h"
#include "ops/hog/file_syntax.h"

constexpr int MAX_NUMBER_LENGTH = 63;
constexpr int READ_BYTES = 65536;

/* Values of `reader.field` past the indices of tc_hog_fields. */
enum {
    WEIGHTS_FIELD = TC_HOG_FIELD_COUNT,
    UNKNOWN_FIELD,
};

typedef struct reader {
    const char *name;
    bool found, inside; /* the detector's entry */
    int field;
    bool seen[UNKNOWN_FIELD];
    double numbers[TC_HOG_FIELD_COUNT][2];
    int counts[TC_HOG_FIELD_COUNT];
    float *weights;
    size_t weight_count, weight_capacity;
} reader;

static const char *key_of(int field)
{
    return field == WEIGHTS_FIELD ? TC_HOG_WEIGHTS_KEY : tc_hog_fields[field].key;
}

static int numbers_in(int field)
{
    return tc_hog_fields[field].kind == TC_HOG_SIZE_FIELD ? 2 : 1;
}

static bool spells(tc_hog_text text, const char *word)
{
    return (size_t)(text.end - text.begin) == strlen(word) &&
           memcmp(text.begin, word, strlen(word)) == 0;
}

static tc_status on_key(void *state, int depth, tc_hog_text key)
{
    reader *r = state;
    if (depth == 0) {
        r->inside = !r->found && (!r->name || spells(key, r->name));
        r->found |= r->inside;
        r->field = UNKNOWN_FIELD;
    } else if (r->inside && depth == 1) {
        for (r->field = 0; r->field < UNKNOWN_FIELD && !spells(key, key_of(r->field));)
            r->field++;
        if (r->field == UNKNOWN_FIELD)
            return TC_OK;
        if (r->seen[r->field])
            return TC_FAIL(TC_ERR_FILE, "the key appears twice");
        r->seen[r->field] = true;
    } else if (r->field != UNKNOWN_FIELD) {
        return TC_FAIL(TC_ERR_FILE, "it holds further keys instead of numbers");
    }
    return TC_OK;
}

static tc_status read_number(tc_hog_text text, double *number)
{
    char digits[MAX_NUMBER_LENGTH + 1] = {}, *end = nullptr;
    const size_t length = (size_t)(text.end - text.begin);
    memcpy(digits, text.begin, TC_MIN(length, MAX_NUMBER_LENGTH));
    if (strcasecmp(digits, "true") == 0 || strcasecmp(digits, "false") == 0) {
        *number = strcasecmp(digits, "true") == 0;
        return TC_OK;
    }
    *number = strtod(digits, &end);
    if (length == 0 || (size_t)(end - digits) != length || !isfinite(*number))
        return TC_FAIL(TC_ERR_FILE, "\"%s\" is not a finite number", digits);
    return TC_OK;
}

static tc_status add_weight(reader *r, double number)
{
    if (r->weight_count > TC_HOG_MAX_LENGTH)
        return TC_FAIL(TC_ERR_FILE, "there are more than %d weights", TC_HOG_MAX_LENGTH);
    float *weights =
        tc_host_grow(r->weights, &r->weight_capacity, r->weight_count + 1, sizeof *weights);
    if (!weights)
        return TC_ERR_MEMORY;
    r->weights = weights;
    weights[r->weight_count++] = (float)number;
    return TC_OK;
}

static tc_status on_scalar(void *state, int depth, tc_hog_text scalar)
{
    reader *r = state;
    double number = 0;
    if (r->field == UNKNOWN_FIELD)
        return TC_OK;
    if (depth != 1)
        return TC_FAIL(TC_ERR_FILE, "it is followed by a value without a key");
    TC_TRY(read_number(scalar, &number));
    if (r->field == WEIGHTS_FIELD)
        return add_weight(r, number);
    if (r->counts[r->field] == numbers_in(r->field))
        return TC_FAIL(TC_ERR_FILE, "it has too many numbers; it takes %d", numbers_in(r->field));
    const bool whole = number == trunc(number) && fabs(number) <= INT32_MAX;
    if (tc_hog_fields[r->field].kind != TC_HOG_REAL_FIELD && !whole)
        return TC_FAIL(TC_ERR_FILE, "%g is not a 32-bit integer", number);
    if (tc_hog_fields[r->field].required && number <= 0)
        return TC_FAIL(TC_ERR_FILE, "%g is not positive", number);
    r->numbers[r->field][r->counts[r->field]++] = number;
    return TC_OK;
}

static tc_status store_field(const reader *r, int index, tc_hog_params *params)
{
    const tc_hog_field *field = &tc_hog_fields[index];
    const double *numbers = r->numbers[index];
    void *member = (char *)params + field->offset;
    if (!r->seen[index] && field->required)
        return TC_FAIL(TC_ERR_FILE, "%s: the key is missing", field->key);
    if (r->seen[index] && r->counts[index] < numbers_in(index))
        return TC_FAIL(TC_ERR_FILE, "%s: it has too few numbers; it takes %d", field->key,
                       numbers_in(index));
    if (field->kind == TC_HOG_SIZE_FIELD)
        *(tc_hog_size *)member = (tc_hog_size){(int32_t)numbers[0], (int32_t)numbers[1]};
    else if (field->kind == TC_HOG_INTEGER_FIELD)
        *(int *)member = (int)numbers[0];
    else if (field->kind == TC_HOG_REAL_FIELD)
        *(double *)member = numbers[0];
    else
        *(bool *)member = numbers[0] != 0;
    return TC_OK;
}

/* Says where a failure was, and makes it the file's unless memory ran out. */
static tc_status blame(tc_status status, const char *place)
{
    if (status == TC_OK || status == TC_ERR_MEMORY)
        return status;
    return TC_FAIL(TC_ERR_FILE, "%s: %s", place, tc_error_message());
}

static tc_status make_detector(const reader *r, tc_hog **out)
{
    tc_hog_params params = {};
    if (!r->found)
        return r->name ? TC_FAIL(TC_ERR_FILE, "it has no entry named \"%s\"", r->name)
                       : TC_FAIL(TC_ERR_FILE, "it holds no detector");
    for (int i = 0; i < TC_HOG_FIELD_COUNT; i++)
        TC_TRY(store_field(r, i, &params));
    if (params.clip < 0)
        return TC_FAIL(TC_ERR_FILE, "L2HysThreshold: %g is negative", params.clip);
    TC_TRY(blame(tc_hog_create(&params, nullptr, 0, out),
                 "winSize, blockSize, blockStride, cellSize or nbins"));
    if (r->weight_count == 0)
        return TC_OK;
    tc_hog_destroy(*out);
    return blame(tc_hog_create(&params, r->weights, r->weight_count, out), TC_HOG_WEIGHTS_KEY);
}

static tc_status read_text(reader *r, tc_hog_text text, tc_hog **out)
{
    const tc_hog_listener listener = {on_key, on_scalar, r};
    const char *stopped_at = nullptr;
    const tc_status status = tc_hog_scan_text(text, &listener, &stopped_at);
    if (status == TC_OK)
        return make_detector(r, out);
    size_t line = 1;
    for (const char *at = text.begin; at < stopped_at; at++)
        line += *at == '\n' || (*at == '\r' && (at + 1 == text.end || at[1] != '\n'));
    char place[64];
    const bool in_field = r->field != UNKNOWN_FIELD;
    (void)snprintf(place, sizeof place, "line %zu%s%s", line, in_field ? ", " : "",
                   in_field ? key_of(r->field) : "");
    return blame(status, place);
}

tc_status tc_hog_parse(const char *text, size_t bytes, const char *name, tc_hog **out)
{
    TC_REQUIRE_POINTER(out);
    *out = nullptr;
    TC_REQUIRE_POINTER(text);
    if (bytes > TC_HOG_MAX_FILE_BYTES)
        return TC_FAIL(TC_ERR_FILE, "it is larger than the limit of %d bytes",
                       TC_HOG_MAX_FILE_BYTES);
    locale_t previous = (locale_t)0;
    TC_TRY(tc_hog_enter_c_locale(&previous));
    reader r = {.name = name, .field = UNKNOWN_FIELD};
    const tc_status status = read_text(&r, (tc_hog_text){text, text + bytes}, out);
    free(r.weights);
    tc_hog_leave_c_locale(previous);
    return status;
}

/* Stops once it is past the limit. The caller frees `text`, even after a failure. */
static tc_status read_all(FILE *file, char **text, size_t *bytes)
{
    size_t capacity = 0;
    do {
        char *grown = tc_host_grow(*text, &capacity, *bytes + READ_BYTES, 1);
        if (!grown)
            return TC_ERR_MEMORY;
        *text = grown;
        *bytes += fread(grown + *bytes, 1, READ_BYTES, file);
        if (ferror(file))
            return TC_FAIL(TC_ERR_FILE, "%s", strerror(errno));
    } while (!feof(file) && *bytes <= TC_HOG_MAX_FILE_BYTES);
    return TC_OK;
}

tc_status tc_hog_load(const char *path, const char *name, tc_hog **out)
{
    TC_REQUIRE_POINTER(out);
    *out = nullptr;
    TC_REQUIRE_POINTER(path);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return TC_FAIL(TC_ERR_FILE, "cannot open %s: %s", path, strerror(errno));
    char *text = nullptr;
    size_t bytes = 0;
    tc_status status = read_all(file, &text, &bytes);
    (void)fclose(file);
    if (status == TC_OK)
        status = tc_hog_parse(text, bytes, name, out);
    free(text);
    return blame(status, path);
}
