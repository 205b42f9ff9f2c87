#include "frames.h"

#include <errno.h>

/* Keeps a frame's size in bytes far from overflow. */
constexpr int MAX_SIDE = 100000000;

bool has_next_frame(FILE *stream)
{
    int next = getc(stream);
    while (next != EOF && g_ascii_isspace(next))
        next = getc(stream);
    return ungetc(next, stream) != EOF || ferror(stream);
}

/* A comment runs to the end of its line, and counts as that line's end. */
static int next_character(FILE *stream)
{
    int next = getc(stream);
    if (next == '#')
        while (next != '\n' && next != '\r' && next != EOF)
            next = getc(stream);
    return next;
}

/* Reads a number from 1 to `most`, the white space before it, and one character of that after. */
static bool read_number(FILE *stream, int32_t most, int32_t *number)
{
    int next = next_character(stream);
    while (next != EOF && g_ascii_isspace(next))
        next = next_character(stream);
    for (*number = 0; next >= '0' && next <= '9' && *number <= most; next = next_character(stream))
        *number = *number * 10 + (next - '0');
    return *number >= 1 && *number <= most && next != EOF && g_ascii_isspace(next);
}

bool read_frame_header(FILE *stream, frame_header *header, GError **error)
{
    const int letter = getc(stream), kind = getc(stream);
    if (letter != 'P' || (kind != '5' && kind != '6'))
        return FAIL(error, "not a binary PPM or PGM frame; give ffmpeg '-f image2pipe -c:v ppm -'");
    int32_t largest = 0;
    if (!read_number(stream, MAX_SIDE, &header->width) ||
        !read_number(stream, MAX_SIDE, &header->height) ||
        !read_number(stream, UINT16_MAX, &largest))
        return FAIL(error, "the frame's header is cut short or damaged");
    header->channels = kind == '6' ? 3 : 1;
    header->type = largest > UINT8_MAX ? TC_U16 : TC_U8;
    header->bytes = (uint64_t)header->width * (uint64_t)header->height *
                    (uint64_t)header->channels * tc_type_size(header->type);
    return true;
}

bool read_frame_pixels(FILE *stream, const frame_header *header, void *pixels, GError **error)
{
    if (fread(pixels, 1, header->bytes, stream) != header->bytes)
        return FAIL(error, "%s", ferror(stream) ? g_strerror(errno) : "the frame is cut short");
    uint16_t *values = pixels;
    for (size_t i = 0; header->type == TC_U16 && i < header->bytes / 2; i++)
        values[i] = GUINT16_FROM_BE(values[i]);
    return true;
}
