/* The part of YAML, XML and JSON that detector files use, reduced to one form: keys at some depth,
 * each followed by the scalars that it holds. Lists are flattened. */
#ifndef TC_HOG_FILE_SYNTAX_H
#define TC_HOG_FILE_SYNTAX_H

#include "ops/hog/file_format.h"

typedef struct tc_hog_text {
    const char *begin, *end;
} tc_hog_text;

/* Depth 0 is the top level, where detectors have their names. A scalar has its key's depth. */
typedef struct tc_hog_listener {
    tc_status (*key)(void *state, int depth, tc_hog_text key);
    tc_status (*scalar)(void *state, int depth, tc_hog_text scalar);
    void *state;
} tc_hog_listener;

/* Tells the format from the first character. On failure, `stopped_at` is the place in the text. */
tc_status tc_hog_scan_text(tc_hog_text text, const tc_hog_listener *listener,
                           const char **stopped_at);

#endif
