/* Writing OpenCV's detector files. */
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "ops/hog/file_format.h"

#define TYPE_NAME "opencv-object-detector-hog"
constexpr int MAX_NAME = 255;
constexpr int WEIGHTS_PER_LINE = 5;

/* The digits that make a float, and a double, read back exactly. */
constexpr int FLOAT_DIGITS = 9;
constexpr int DOUBLE_DIGITS = 17;

/* In the texts, @ stands for the name of the detector or of the key. */
typedef struct syntax {
    const char *begin, *end;
    const char *before_value, *after_value;
    const char *begin_list, *between_numbers, *end_list;
} syntax;

static const syntax syntaxes[] = {
    [TC_HOG_YAML] = {"%YAML:1.0\n---\n@: !!" TYPE_NAME, "\n", "\n   @: ", "", "[ ", ",", " ]"},
    [TC_HOG_XML] = {"<?xml version=\"1.0\"?>\n<opencv_storage>\n<@ type_id=\"" TYPE_NAME "\">",
                    "\n</@>\n</opencv_storage>\n", "\n  <@>", "</@>", "", "", ""},
    [TC_HOG_JSON] = {"{\n    \"@\": {\n        \"type_id\": \"" TYPE_NAME "\"", "\n    }\n}\n",
                     ",\n        \"@\": ", "", "[ ", ",", " ]"},
};

/* Errors stay in the stream, and are looked at once, at the end. */
[[gnu::format(printf, 2, 3)]] static void print(FILE *file, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    (void)vfprintf(file, format, values);
    va_end(values);
}

static void print_naming(FILE *file, const char *text, const char *name)
{
    const char *mark = strchr(text, '@');
    if (mark)
        print(file, "%.*s%s%s", (int)(mark - text), text, name, mark + 1);
    else
        print(file, "%s", text);
}

/* OpenCV takes a number without a point or an exponent for an integer. */
static void print_real(FILE *file, double value, int digits)
{
    char text[32];
    (void)snprintf(text, sizeof text, "%.*g", digits, value);
    print(file, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

static void print_field(FILE *file, const syntax *style, const tc_hog_field *field,
                        const tc_hog_params *params)
{
    const void *member = (const char *)params + field->offset;
    print_naming(file, style->before_value, field->key);
    if (field->kind == TC_HOG_SIZE_FIELD) {
        const tc_hog_size *size = member;
        print(file, "%s%d%s %d%s", style->begin_list, size->width, style->between_numbers,
              size->height, style->end_list);
    } else if (field->kind == TC_HOG_REAL_FIELD) {
        print_real(file, *(const double *)member, DOUBLE_DIGITS);
    } else {
        print(file, "%d",
              field->kind == TC_HOG_FLAG_FIELD ? *(const bool *)member : *(const int *)member);
    }
    print_naming(file, style->after_value, field->key);
}

static void print_detector(FILE *file, const syntax *style, const tc_hog *hog, const char *name)
{
    print_naming(file, style->begin, name);
    for (size_t i = 0; i < TC_HOG_FIELD_COUNT; i++)
        print_field(file, style, &tc_hog_fields[i], &hog->params);
    if (hog->weight_count > 0) {
        print_naming(file, style->before_value, TC_HOG_WEIGHTS_KEY);
        print(file, "%s", style->begin_list);
        for (size_t i = 0; i < hog->weight_count; i++) {
            if (i > 0)
                print(file, "%s%s", style->between_numbers,
                      i % WEIGHTS_PER_LINE ? " " : "\n            ");
            print_real(file, hog->model->weights[i], FLOAT_DIGITS);
        }
        print(file, "%s", style->end_list);
        print_naming(file, style->after_value, TC_HOG_WEIGHTS_KEY);
    }
    print_naming(file, style->end, name);
}

static tc_status format_for(const char *path, tc_hog_format *format)
{
    const char *point = strrchr(path, '.'), *extension = point ? point + 1 : "";
    if (strcasecmp(extension, "yml") == 0 || strcasecmp(extension, "yaml") == 0)
        *format = TC_HOG_YAML;
    else if (strcasecmp(extension, "xml") == 0)
        *format = TC_HOG_XML;
    else if (strcasecmp(extension, "json") == 0)
        *format = TC_HOG_JSON;
    else
        return TC_FAIL(TC_ERR_ARGUMENT,
                       "path is \"%s\", and must end in .yml, .yaml, .xml or .json", path);
    return TC_OK;
}

static bool may_be_in_name(char c, size_t position)
{
    const unsigned char byte = (unsigned char)c;
    return isalpha(byte) || c == '_' || (position > 0 && (isdigit(byte) || c == '-'));
}

/* OpenCV reserves the name "_". */
static bool is_name(const char *name)
{
    for (size_t i = 0; name[i]; i++)
        if (!may_be_in_name(name[i], i))
            return false;
    return name[0] != '\0' && strcmp(name, "_") != 0;
}

/* The stem of a path that has an extension, with underscores for what a name cannot hold. */
static const char *name_after_file(const char *path, char name[MAX_NAME + 1])
{
    const char *slash = strrchr(path, '/'), *stem = slash ? slash + 1 : path;
    const char *end = strrchr(stem, '.');
    size_t length = 0;
    if (!may_be_in_name(*stem, 0))
        name[length++] = '_';
    for (; stem < end && length < MAX_NAME; stem++)
        name[length++] = (char)(may_be_in_name(*stem, 1) ? *stem : '_');
    name[length] = '\0';
    return is_name(name) ? name : "unnamed";
}

static tc_status write_file(const tc_hog *hog, const char *path, const char *name)
{
    tc_hog_format format = TC_HOG_YAML;
    char derived[MAX_NAME + 1];
    TC_TRY(format_for(path, &format));
    TC_REQUIRE(!name || is_name(name),
               "name is \"%s\", and must be a letter or _, then letters, digits, _ or -", name);
    FILE *file = fopen(path, "we");
    if (!file)
        return TC_FAIL(TC_ERR_FILE, "cannot create %s: %s", path, strerror(errno));
    print_detector(file, &syntaxes[format], hog, name ? name : name_after_file(path, derived));
    const bool failed = ferror(file);
    if (fclose(file) != 0 || failed)
        return TC_FAIL(TC_ERR_FILE, "cannot write %s: %s", path, strerror(errno));
    return TC_OK;
}

tc_status tc_hog_save(const tc_hog *hog, const char *path, const char *name)
{
    TC_REQUIRE_POINTER(hog);
    TC_REQUIRE_POINTER(path);
    locale_t previous = (locale_t)0;
    TC_TRY(tc_hog_enter_c_locale(&previous));
    const tc_status status = write_file(hog, path, name);
    tc_hog_leave_c_locale(previous);
    return status;
}
