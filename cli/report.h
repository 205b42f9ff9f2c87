/* Results as a table, CSV or JSON. A command describes its structs as columns, once for all three.
 *
 * Each input gives one record: its name, a summary, and for some commands a list of items such as
 * boxes. JSON nests the items in the record. A table and CSV have a row for each item instead. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "options.h"

typedef enum value_kind {
    VALUE_TEXT, /* a const char *; nullptr is left blank */
    VALUE_BOOL,
    VALUE_S32,
    VALUE_S64,
    VALUE_U64,
    VALUE_F32,
    VALUE_F64,
    VALUE_MATRIX, /* double[3][3]; NaN if there is none */
} value_kind;

typedef struct column {
    const char *name;
    size_t offset;
    value_kind kind;
    bool is_detail; /* left out of a table's rows, which would be too wide */
} column;

#define VALUE_KIND(value)         \
    _Generic((value),             \
        const char *: VALUE_TEXT, \
        bool: VALUE_BOOL,         \
        int32_t: VALUE_S32,       \
        int64_t: VALUE_S64,       \
        uint64_t: VALUE_U64,      \
        float: VALUE_F32,         \
        double: VALUE_F64,        \
        double (*)[3]: VALUE_MATRIX)
#define MAKE_COLUMN(name, type, member, is_detail) \
    {name, offsetof(type, member), VALUE_KIND(((type *)0)->member), is_detail}
#define NAMED_COLUMN(name, type, member) MAKE_COLUMN(name, type, member, false)
#define COLUMN(type, member) MAKE_COLUMN(#member, type, member, false)
#define DETAIL_COLUMN(type, member) MAKE_COLUMN(#member, type, member, true)

/* Lists of columns end with {0}. */
typedef struct layout {
    const column *summary;
    const char *list_name; /* nullptr if there are no items */
    const column *item;
    size_t item_bytes;
} layout;

typedef struct report {
    const layout *layout;
    report_style style;
    const char *key; /* what names a record: "file" */
    int key_width;
    bool is_upright; /* a table that lists a record's values downwards */
    size_t printed;  /* records so far */
} report;

/* A record's name: its text, or if that is null, its number. */
typedef struct record_name {
    const char *text;
    int64_t number;
} record_name;

/* `names` are those of all the records, if they are known. */
report plan_report(const layout *shape, report_style style, const char *key, char *const *names,
                   size_t count);

/* These two only append to `text`, so any thread may call them. */
void format_record(const report *r, record_name name, const void *summary, const void *items,
                   size_t count, GString *text);
void format_failure(const report *r, record_name name, const char *message, GString *text);

void print_record(report *r, const GString *text);
void finish_report(const report *r);

#endif
