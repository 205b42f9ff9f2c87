/* What the reader and the writer of OpenCV's detector files agree on. */
#ifndef TC_HOG_FILE_FORMAT_H
#define TC_HOG_FILE_FORMAT_H

#include <locale.h>

#include "ops/hog/detector.h"

#define TC_HOG_WEIGHTS_KEY "SVMDetector"

typedef enum tc_hog_format {
    TC_HOG_YAML,
    TC_HOG_XML,
    TC_HOG_JSON,
} tc_hog_format;

typedef enum tc_hog_field_kind {
    TC_HOG_SIZE_FIELD,
    TC_HOG_INTEGER_FIELD,
    TC_HOG_REAL_FIELD,
    TC_HOG_FLAG_FIELD,
} tc_hog_field_kind;

/* A key of the file, and the member of tc_hog_params that it stands for. */
typedef struct tc_hog_field {
    const char *key;
    size_t offset;
    tc_hog_field_kind kind;
    bool required; /* and positive; the others are 0 if they are missing */
} tc_hog_field;

#define TC_HOG_FIELD_COUNT 12

/* In the order in which they are written. */
extern const tc_hog_field tc_hog_fields[TC_HOG_FIELD_COUNT];

/* Numbers have a decimal point whatever the program's locale. These bracket the calling thread's
 * use of the C locale. */
tc_status tc_hog_enter_c_locale(locale_t *previous);
void tc_hog_leave_c_locale(locale_t previous);

#endif
