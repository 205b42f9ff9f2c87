#include "commands/surf_options.h"

#include <math.h>

#include "convert.h"

constexpr int DEFAULT_THRESHOLD = 400;

static tc_range parse_range(const char *text)
{
    char *end = nullptr;
    tc_range range = {(float)g_ascii_strtod(text, &end), NAN};
    if (end != text && *end == ',' && end[1])
        range.high = (float)g_ascii_strtod(end + 1, &end);
    if (*end || !isfinite(range.low) || !isfinite(range.high) || range.low >= range.high)
        wrong_call("--range is '%s'; it must be LOW,HIGH with LOW below HIGH", text);
    return range;
}

const settings *parse_surf_options(const command *self, char **arguments, const GOptionEntry *own,
                                   tc_surf_options *surf)
{
    static const char *range;
    double threshold = DEFAULT_THRESHOLD;
    int limit = 0;
    gboolean extended = FALSE, upright = FALSE;
    *surf = tc_surf_defaults();
    const GOptionEntry shared[] = {
        REAL_OPTION("threshold", threshold, "The least response of a keypoint (default: 400)"),
        INT_OPTION("octaves", surf->octaves, "Default: 4"),
        INT_OPTION("layers", surf->layers, "In each octave (default: 3)"),
        INT_OPTION("limit", limit, "Keep only this many of the strongest keypoints"),
        FLAG_OPTION("extended", extended, "128 values in a descriptor, not 64"),
        FLAG_OPTION("upright", upright, "Do not measure the keypoints' angles"),
        TEXT_OPTION("range", range, "LOW,HIGH", "Black and white of 16-bit and float images"),
        {0}};
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof *own);
    for (; own->long_name; own++)
        g_array_append_vals(all, own, 1);
    g_array_append_vals(all, shared, G_N_ELEMENTS(shared));
    const settings *given = parse_options(self, arguments, &g_array_index(all, GOptionEntry, 0));

    require_range("threshold", threshold, 0, FLT_MAX);
    require_range("octaves", surf->octaves, 1, INFINITY);
    require_range("layers", surf->layers, 1, INFINITY);
    require_range("limit", limit, 0, INFINITY);
    surf->threshold = (float)threshold;
    surf->limit = (size_t)limit;
    surf->extended = extended;
    surf->upright = upright;
    surf->order = TC_RGB;
    if (range)
        surf->range = parse_range(range);
    return given;
}

bool prepare_for_surf(picture *p, GError **error)
{
    return drop_alpha(p, error) && widen_rare_types(p, error);
}
