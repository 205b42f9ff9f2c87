#include "ops/hog/file_syntax.h"

#include <ctype.h>

constexpr int MAX_DEPTH = 32;
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct scanner {
    const char *at, *end;
    const tc_hog_listener *listener;
} scanner;

static bool at_end(const scanner *s)
{
    return s->at == s->end;
}

static bool sees_any(const scanner *s, const char *characters)
{
    return !at_end(s) && *s->at != '\0' && strchr(characters, *s->at);
}

static bool sees_space(const scanner *s)
{
    return !at_end(s) && isspace((unsigned char)*s->at);
}

static bool sees(const scanner *s, const char *word)
{
    return (size_t)(s->end - s->at) >= strlen(word) && memcmp(s->at, word, strlen(word)) == 0;
}

static bool takes(scanner *s, const char *word)
{
    const bool seen = sees(s, word);
    s->at += seen ? strlen(word) : 0;
    return seen;
}

static tc_status expected(const scanner *s, const char *what)
{
    if (at_end(s))
        return TC_FAIL(TC_ERR_FILE, "the file ends where %s should be", what);
    if (!isprint((unsigned char)*s->at))
        return TC_FAIL(TC_ERR_FILE, "expected %s, but found the byte 0x%02x", what,
                       (unsigned char)*s->at);
    return TC_FAIL(TC_ERR_FILE, "expected %s, but found '%c'", what, *s->at);
}

static tc_status skip_past(scanner *s, const char *word)
{
    while (!takes(s, word)) {
        if (at_end(s))
            return expected(s, word);
        s->at++;
    }
    return TC_OK;
}

static void skip_line(scanner *s)
{
    while (!at_end(s) && !sees_any(s, "\r\n"))
        s->at++;
}

static void skip_spaces(scanner *s)
{
    while (sees_space(s))
        s->at++;
}

/* White space, and the comments of YAML and of OpenCV's JSON. */
static void skip_blanks(scanner *s)
{
    for (skip_spaces(s); sees(s, "#") || sees(s, "//"); skip_spaces(s))
        skip_line(s);
}

static tc_hog_text take_word(scanner *s, const char *stops)
{
    const char *begin = s->at;
    while (!at_end(s) && !sees_space(s) && !sees_any(s, stops) && *s->at != '\0')
        s->at++;
    return (tc_hog_text){begin, s->at};
}

static tc_status check_depth(int depth)
{
    if (depth >= MAX_DEPTH)
        return TC_FAIL(TC_ERR_FILE, "entries are nested more than %d deep", MAX_DEPTH);
    return TC_OK;
}

/* ---- JSON, which is also YAML's flow style ---- */

/* Quoted or not. */
static tc_status take_scalar(scanner *s, const char *stops, tc_hog_text *out)
{
    if (!sees_any(s, "\"'")) {
        *out = take_word(s, stops);
        return out->begin == out->end ? expected(s, "a name or a number") : TC_OK;
    }
    const char quote = *s->at++;
    out->begin = s->at;
    while (!at_end(s) && *s->at != quote)
        s->at += quote == '"' && *s->at == '\\' && s->end - s->at > 1 ? 2 : 1;
    if (at_end(s))
        return expected(s, "a closing quote");
    out->end = s->at++;
    return TC_OK;
}

static tc_status scan_flow_key(scanner *s, int depth)
{
    tc_hog_text key = {};
    TC_TRY(take_scalar(s, ",:[]{}", &key));
    skip_blanks(s);
    if (!takes(s, ":"))
        return expected(s, "a colon");
    return s->listener->key(s->listener->state, depth, key);
}

/* The value of a key at `depth`, within `nesting` brackets and braces. */
static tc_status scan_flow(scanner *s, int depth, int nesting) // NOLINT(misc-no-recursion)
{
    TC_TRY(check_depth(nesting));
    for (skip_blanks(s); sees(s, "!"); skip_blanks(s))
        take_word(s, "");
    const bool is_map = takes(s, "{");
    if (!is_map && !takes(s, "[")) {
        tc_hog_text scalar = {};
        TC_TRY(take_scalar(s, ",[]{}", &scalar));
        return s->listener->scalar(s->listener->state, depth, scalar);
    }
    const char *closing = is_map ? "}" : "]";
    for (skip_blanks(s); !takes(s, closing); skip_blanks(s)) {
        if (is_map)
            TC_TRY(scan_flow_key(s, depth + 1));
        TC_TRY(scan_flow(s, depth + is_map, nesting + 1));
        skip_blanks(s);
        if (!takes(s, ",") && !sees(s, closing))
            return expected(s, is_map ? "a comma or }" : "a comma or ]");
    }
    return TC_OK;
}

static tc_status scan_json(scanner *s)
{
    TC_TRY(scan_flow(s, -1, 0));
    skip_blanks(s);
    return at_end(s) ? TC_OK : expected(s, "the end of the file");
}

/* ---- YAML's block style ---- */

typedef struct outline {
    ptrdiff_t indents[MAX_DEPTH]; /* of the keys that are open */
    int depth;
} outline;

/* Takes "key:" if it comes next. */
static bool takes_block_key(scanner *s, tc_hog_text *key)
{
    scanner ahead = *s;
    if (sees_any(s, "\"'")) {
        if (take_scalar(&ahead, "", key) != TC_OK)
            return false;
    } else {
        *key = take_word(&ahead, ":[{#");
    }
    while (sees_any(&ahead, " \t"))
        ahead.at++;
    if (key->begin == key->end || !takes(&ahead, ":"))
        return false;
    *s = ahead;
    return true;
}

static tc_status open_key(scanner *s, outline *keys, ptrdiff_t indent, tc_hog_text key)
{
    while (keys->depth >= 0 && keys->indents[keys->depth] >= indent)
        keys->depth--;
    TC_TRY(check_depth(++keys->depth));
    keys->indents[keys->depth] = indent;
    return s->listener->key(s->listener->state, keys->depth, key);
}

/* What follows a line's key, if it has one: a tag, a list item's dash, a value or a comment. */
static tc_status scan_line_values(scanner *s, int depth, bool *any)
{
    while (!at_end(s) && !sees_any(s, "\r\n#")) {
        if (sees_space(s) || sees(s, "- ") || sees(s, "-\t")) {
            s->at++;
        } else if (sees(s, "!")) {
            take_word(s, "");
        } else if (sees_any(s, "[{")) {
            *any = true;
            TC_TRY(scan_flow(s, depth, 0));
        } else {
            tc_hog_text scalar = {};
            *any = true;
            TC_TRY(take_scalar(s, "", &scalar));
            TC_TRY(s->listener->scalar(s->listener->state, depth, scalar));
        }
    }
    return TC_OK;
}

static tc_status scan_line(scanner *s, outline *keys, ptrdiff_t indent)
{
    tc_hog_text key = {};
    const bool has_key = takes_block_key(s, &key);
    bool has_value = false;
    if (has_key)
        TC_TRY(open_key(s, keys, indent, key));
    TC_TRY(scan_line_values(s, keys->depth, &has_value));
    /* A key with a value holds no others, however the next is indented: with tabs, for example. */
    if (has_key && has_value)
        keys->indents[keys->depth] = PTRDIFF_MAX;
    return TC_OK;
}

static tc_status scan_yaml(scanner *s)
{
    outline keys = {.depth = -1};
    while (!at_end(s)) {
        const char *line = s->at;
        while (sees_any(s, " \t"))
            s->at++;
        if (!sees(s, "%") && !sees(s, "---") && !sees(s, "..."))
            TC_TRY(scan_line(s, &keys, s->at - line));
        skip_line(s);
        s->at += !at_end(s);
    }
    return TC_OK;
}

/* ---- XML ---- */

/* Skips attributes and the tag's end, which may close the element too. */
static tc_status finish_tag(scanner *s, bool *is_empty)
{
    while (!sees(s, ">") && !sees(s, "/>")) {
        tc_hog_text value = {};
        if (at_end(s) || sees(s, "<"))
            return expected(s, ">");
        if (sees_any(s, "\"'"))
            TC_TRY(take_scalar(s, "", &value));
        else
            s->at++;
    }
    *is_empty = takes(s, "/");
    s->at++;
    return TC_OK;
}

static tc_status close_element(scanner *s, tc_hog_text name)
{
    const tc_hog_text closing = take_word(s, "<>");
    const ptrdiff_t length = name.end - name.begin;
    skip_spaces(s);
    if (!takes(s, ">"))
        return expected(s, ">");
    if (closing.end - closing.begin != length ||
        memcmp(closing.begin, name.begin, (size_t)length) != 0)
        return TC_FAIL(TC_ERR_FILE, "<%.*s> is not closed", (int)length, name.begin);
    return TC_OK;
}

/* Elements nest below the root, whose children are the top level. */
static tc_status scan_xml(scanner *s)
{
    tc_hog_text open[MAX_DEPTH];
    int count = 0;
    for (skip_spaces(s); !at_end(s); skip_spaces(s)) {
        if (takes(s, "<!--")) {
            TC_TRY(skip_past(s, "-->"));
        } else if (takes(s, "<?") || takes(s, "<!DOCTYPE")) {
            TC_TRY(skip_past(s, ">"));
        } else if (count > 0 && takes(s, "</")) {
            TC_TRY(close_element(s, open[--count]));
        } else if (takes(s, "<")) {
            bool is_empty = false;
            TC_TRY(check_depth(count));
            open[count] = take_word(s, "<>/");
            TC_TRY(finish_tag(s, &is_empty));
            if (count > 0)
                TC_TRY(s->listener->key(s->listener->state, count - 1, open[count]));
            count += !is_empty;
        } else {
            const tc_hog_text word = take_word(s, "<");
            if (word.begin == word.end)
                return expected(s, "a number or a tag");
            TC_TRY(s->listener->scalar(s->listener->state, count - 2, word));
        }
    }
    return count > 0 ? expected(s, "a closing tag") : TC_OK;
}

static tc_status scan_any(scanner *s)
{
    if (sees(s, "\xff\xfe") || sees(s, "\xfe\xff") ||
        memchr(s->at, '\0', (size_t)TC_MIN(s->end - s->at, 2)))
        return TC_FAIL(TC_ERR_FILE, "the text is UTF-16 or UTF-32; save it as UTF-8");
    if (sees(s, "\x1f\x8b"))
        return TC_FAIL(TC_ERR_FILE, "the file is compressed; unpack it with gunzip");
    takes(s, BYTE_ORDER_MARK);
    scanner ahead = *s;
    skip_blanks(&ahead);
    return sees(&ahead, "<") ? scan_xml(s) : sees(&ahead, "{") ? scan_json(s) : scan_yaml(s);
}

tc_status tc_hog_scan_text(tc_hog_text text, const tc_hog_listener *listener,
                           const char **stopped_at)
{
    scanner s = {text.begin, text.end, listener};
    const tc_status status = scan_any(&s);
    *stopped_at = s.at;
    return status;
}
