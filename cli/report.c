#include "report.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

constexpr int TABLE_WIDTH = 11; /* of a number's column */
constexpr int TABLE_DIGITS = 7;
constexpr int UPRIGHT_NAME_WIDTH = 13;

static bool is_json(report_style style)
{
    return style == STYLE_JSON || style == STYLE_JSON_LINES;
}

/* ---- Values ---- */

static void append_json_text(GString *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_string_append_c(out, '"');
    for (const char *at = valid; *at; at++) {
        if ((guchar)*at < ' ')
            g_string_append_printf(out, "\\u%04x", (guchar)*at);
        else
            g_string_append_printf(out, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    }
    g_string_append_c(out, '"');
}

static void append_csv_text(GString *out, const char *text)
{
    /* A spreadsheet would run such a cell as a formula, quoted or not. */
    const bool is_formula = *text && strchr("=+-@\t\r", *text);
    if (!is_formula && !strpbrk(text, "\",;\t\r\n")) {
        g_string_append(out, text);
        return;
    }
    g_string_append(out, is_formula ? "\"'" : "\"");
    for (; *text; text++)
        g_string_append_printf(out, *text == '"' ? "\"%c" : "%c", *text);
    g_string_append_c(out, '"');
}

static void append_text(GString *out, report_style style, const char *text)
{
    if (!text) {
        g_string_append(out, is_json(style) ? "null" : "");
    } else if (is_json(style)) {
        append_json_text(out, text);
    } else if (style == STYLE_CSV) {
        append_csv_text(out, text);
    } else {
        g_autofree char *shown = printable(text);
        g_string_append(out, shown);
    }
}

/* Programs get the fewest digits that read back as the same value. */
static void append_real(GString *out, report_style style, double value, bool is_single)
{
    if (!isfinite(value)) {
        g_string_append(out, is_json(style) ? "null"
                             : isnan(value) ? "nan"
                             : value > 0    ? "inf"
                                            : "-inf");
        return;
    }
    const bool is_whole = value == rint(value) && fabs(value) < 1e11;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    int count = is_whole || (style != STYLE_TABLE && !is_single) ? DBL_DIG : TABLE_DIGITS;
    for (;; count++) {
        g_snprintf(digits, sizeof digits, "%.*g", count, value);
        const double read = is_single ? strtof(digits, nullptr) : strtod(digits, nullptr);
        if (style == STYLE_TABLE || read == value)
            break;
    }
    g_string_append(out, digits);
}

static void append_matrix(GString *out, report_style style, const double *entries)
{
    if (isnan(entries[0])) {
        g_string_append(out, is_json(style) ? "null" : style == STYLE_CSV ? ",,,,,,,," : "none");
        return;
    }
    for (int i = 0; i < 9; i++) {
        if (style == STYLE_TABLE) {
            if (i == 3 || i == 6)
                g_string_append_printf(out, "\n%*s", UPRIGHT_NAME_WIDTH, "");
            g_string_append_printf(out, i % 3 < 2 ? "% -16.*g" : "% .*g", TABLE_DIGITS, entries[i]);
            continue;
        }
        if (is_json(style))
            g_string_append(out, i == 0 ? "[[" : i % 3 == 0 ? "], [" : ", ");
        else if (i > 0)
            g_string_append_c(out, ',');
        append_real(out, style, entries[i], false);
    }
    g_string_append(out, is_json(style) ? "]]" : "");
}

static void append_value(GString *out, report_style style, const column *c, const void *values)
{
    const void *value = (const char *)values + c->offset;
    static const char *const truths[2][2] = {{"false", "true"}, {"no", "yes"}};
    switch (c->kind) {
    case VALUE_TEXT:
        append_text(out, style, *(const char *const *)value);
        break;
    case VALUE_BOOL:
        g_string_append(out, truths[style == STYLE_TABLE][*(const bool *)value]);
        break;
    case VALUE_S32:
        g_string_append_printf(out, "%" PRId32, *(const int32_t *)value);
        break;
    case VALUE_S64:
        g_string_append_printf(out, "%" PRId64, *(const int64_t *)value);
        break;
    case VALUE_U64:
        g_string_append_printf(out, "%" PRIu64, *(const uint64_t *)value);
        break;
    case VALUE_F32:
        append_real(out, style, *(const float *)value, true);
        break;
    case VALUE_F64:
        append_real(out, style, *(const double *)value, false);
        break;
    case VALUE_MATRIX:
        append_matrix(out, style, value);
        break;
    }
}

static void append_name(GString *out, report_style style, record_name name)
{
    if (name.text)
        append_text(out, style, name.text);
    else
        g_string_append_printf(out, "%" PRId64, name.number);
}

/* ---- Records ---- */

static void append_members(GString *out, const column *columns, const void *values, bool follows)
{
    for (const column *c = columns; c->name; c++, follows = true) {
        g_string_append_printf(out, "%s\"%s\": ", follows ? ", " : "", c->name);
        append_value(out, STYLE_JSON, c, values);
    }
}

static void open_object(const report *r, record_name name, GString *out)
{
    g_string_append_printf(out, "{\"%s\": ", r->key);
    append_name(out, STYLE_JSON, name);
}

static void append_object(const report *r, record_name name, const void *summary, const char *items,
                          size_t count, GString *out)
{
    open_object(r, name, out);
    append_members(out, r->layout->summary, summary, true);
    if (r->layout->list_name) {
        g_string_append_printf(out, ", \"%s\": [", r->layout->list_name);
        for (size_t i = 0; i < count; i++) {
            g_string_append(out, i > 0 ? "," : "");
            g_string_append(out, r->style == STYLE_JSON ? "\n  {" : "{");
            append_members(out, r->layout->item, items + i * r->layout->item_bytes, false);
            g_string_append_c(out, '}');
        }
        g_string_append_c(out, ']');
    }
    g_string_append_c(out, '}');
}

static const column *row_columns(const report *r)
{
    return r->layout->list_name ? r->layout->item : r->layout->summary;
}

static int terminal_width(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        const gunichar character = g_utf8_get_char(text);
        width += g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

/* Inserts spaces at `place`, until the text from `start` on is `width` wide. */
static void pad(GString *out, size_t start, size_t place, int width)
{
    for (int missing = width - terminal_width(out->str + start); missing > 0; missing--)
        g_string_insert_c(out, (gssize)place, ' ');
}

static void append_heading(GString *out, report_style style, const column *c)
{
    for (int i = 0; c->kind == VALUE_MATRIX && style == STYLE_CSV && i < 9; i++)
        g_string_append_printf(out, "%s%s_%d%d", i > 0 ? "," : "", c->name, i / 3, i % 3);
    if (c->kind != VALUE_MATRIX)
        g_string_append(out, c->name);
}

/* Null `values` give the row of headings. */
static void append_row(const report *r, record_name name, const void *values, GString *out)
{
    const bool is_table = r->style == STYLE_TABLE;
    size_t start = out->len;
    append_name(out, r->style, name);
    if (is_table)
        pad(out, start, out->len, r->key_width);
    for (const column *c = row_columns(r); c->name; c++) {
        if (is_table && c->is_detail)
            continue;
        g_string_append(out, is_table ? "  " : ",");
        start = out->len;
        if (values)
            append_value(out, r->style, c, values);
        else
            append_heading(out, r->style, c);
        const int least = c->kind == VALUE_F32 || c->kind == VALUE_F64 ? TABLE_WIDTH : TABLE_DIGITS;
        if (is_table && c->kind != VALUE_TEXT)
            pad(out, start, start, MAX(least, (int)strlen(c->name)));
    }
    g_string_append_c(out, '\n');
}

static void append_upright(const report *r, record_name name, const void *summary, GString *out)
{
    g_string_append_printf(out, "%-*s", UPRIGHT_NAME_WIDTH, r->key);
    append_name(out, STYLE_TABLE, name);
    for (const column *c = r->layout->summary; c->name; c++) {
        if (c->kind == VALUE_TEXT && !*(const char *const *)((const char *)summary + c->offset))
            continue;
        g_string_append_printf(out, "\n%-*s", UPRIGHT_NAME_WIDTH, c->name);
        append_value(out, STYLE_TABLE, c, summary);
    }
    g_string_append_c(out, '\n');
}

void format_record(const report *r, record_name name, const void *summary, const void *items,
                   size_t count, GString *text)
{
    if (is_json(r->style))
        append_object(r, name, summary, items, count, text);
    else if (r->is_upright)
        append_upright(r, name, summary, text);
    else if (!r->layout->list_name)
        append_row(r, name, summary, text);
    else
        for (size_t i = 0; i < count; i++)
            append_row(r, name, (const char *)items + i * r->layout->item_bytes, text);
}

void format_failure(const report *r, record_name name, const char *message, GString *text)
{
    if (!is_json(r->style))
        return;
    open_object(r, name, text);
    g_string_append(text, ", \"error\": ");
    append_json_text(text, message);
    g_string_append_c(text, '}');
}

/* ---- The whole ---- */

report plan_report(const layout *shape, report_style style, const char *key, char *const *names,
                   size_t count)
{
    report r = {shape, style, key, (int)strlen(key), false, 0};
    for (size_t i = 0; i < count; i++) {
        g_autofree char *shown = printable(names[i]);
        r.key_width = MAX(r.key_width, terminal_width(shown));
    }
    bool has_matrix = false;
    for (const column *c = shape->summary; c->name; c++)
        has_matrix |= c->kind == VALUE_MATRIX;
    r.is_upright = style == STYLE_TABLE && !shape->list_name && (count == 1 || has_matrix);
    return r;
}

void print_record(report *r, const GString *text)
{
    g_autoptr(GString) before = g_string_new(nullptr);
    if (r->style == STYLE_JSON)
        g_string_append(before, r->printed == 0 ? "[" : ",\n ");
    else if (r->is_upright)
        g_string_append(before, r->printed == 0 ? "" : "\n");
    else if (r->printed == 0 && r->style != STYLE_JSON_LINES)
        append_row(r, (record_name){r->key, 0}, nullptr, before);
    printf("%s%s%s", before->str, text->str, r->style == STYLE_JSON_LINES ? "\n" : "");
    r->printed++;
}

void finish_report(const report *r)
{
    if (r->style == STYLE_JSON)
        puts(r->printed == 0 ? "[]" : "]");
}
