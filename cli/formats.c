#include "formats.h"

#include <stdio.h>

#include "frames.h"

static const image_format formats[] = {
    {FORMAT_JPEG, "JPEG", "jpegload_source", {"jpg", "jpeg", "jpe", "jfif"}, 8, false, false},
    {FORMAT_PNG, "PNG", "pngload_source", {"png"}, 16, true, false},
    {FORMAT_TIFF, "TIFF", "tiffload_source", {"tif", "tiff"}, 64, true, true},
    {FORMAT_WEBP, "WebP", "webpload_source", {"webp"}, 8, true, true},
    {FORMAT_PNM, "PNM", "ppmload_source", {"pnm", "ppm", "pgm", "pbm"}, 16, false, false},
};

const image_format *format_of_id(format_id id)
{
    return &formats[id];
}

const image_format *format_of_name(const char *name)
{
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot && i < G_N_ELEMENTS(formats); i++)
        for (const char *const *extension = formats[i].extensions; *extension; extension++)
            if (g_ascii_strcasecmp(dot + 1, *extension) == 0)
                return &formats[i];
    return nullptr;
}

/* The number after a TIFF's byte order. */
constexpr int TIFF = 42;
constexpr int BIG_TIFF = 43;

typedef struct contents {
    const uint8_t *bytes;
    size_t size;
    bool little_endian;
} contents;

static bool has_room(contents file, uint64_t offset, size_t length)
{
    return offset <= file.size && length <= file.size - offset;
}

static bool has_text(contents file, uint64_t offset, const char *text)
{
    return has_room(file, offset, strlen(text)) && !memcmp(file.bytes + offset, text, strlen(text));
}

/* 0 past the end. */
static uint64_t number_at(contents file, uint64_t offset, size_t length)
{
    uint64_t number = 0;
    for (size_t i = 0; i < length && has_room(file, offset, length); i++)
        number = number << 8 | file.bytes[offset + (file.little_endian ? length - 1 - i : i)];
    return number;
}

static file_facts inspect_png(contents file)
{
    enum { FIRST_CHUNK = 8, CHUNK_FRAME = 12, BIT_DEPTH = 24, COLOUR_TYPE = 25, PALETTE = 3 };
    const int bits = (int)number_at(file, BIT_DEPTH, 1);
    file_facts facts = {.format = &formats[FORMAT_PNG],
                        .has_palette = number_at(file, COLOUR_TYPE, 1) == PALETTE};
    facts.grey_bits = bits < 8 && !facts.has_palette ? bits : 0;
    /* An animation's control chunk, which counts its frames, comes before the pixels. */
    for (uint64_t at = FIRST_CHUNK; at < file.size && !has_text(file, at + 4, "IDAT");
         at += CHUNK_FRAME + number_at(file, at, 4))
        facts.has_hidden_pages |= has_text(file, at + 4, "acTL") && number_at(file, at + 8, 4) > 1;
    return facts;
}

/* Reads a few tags of the first page. */
static file_facts inspect_tiff(contents file)
{
    enum { BITS_PER_SAMPLE = 258, PHOTOMETRIC = 262, EXTRA_SAMPLES = 338, PALETTE = 3 };
    const bool big = number_at(file, 2, 2) == BIG_TIFF;
    const size_t word = big ? 8 : 4, count_bytes = big ? 8 : 2, entry_bytes = 4 + 2 * word;
    const uint64_t page = number_at(file, word, word);
    uint64_t entries = number_at(file, page, count_bytes), bits = 8;
    file_facts facts = {.format = &formats[FORMAT_TIFF]};
    for (uint64_t at = page + count_bytes; entries > 0 && has_room(file, at, entry_bytes);
         entries--, at += entry_bytes) {
        const uint64_t tag = number_at(file, at, 2), value = number_at(file, at + 4 + word, 2);
        const bool is_single = number_at(file, at + 4, word) == 1;
        bits = tag == BITS_PER_SAMPLE && is_single ? value : bits;
        facts.has_palette |= tag == PHOTOMETRIC && value == PALETTE;
        facts.has_extra_data |= tag == EXTRA_SAMPLES && value == 0;
    }
    if (bits > 32)
        facts.flaw = "libvips reads TIFFs of up to 32 bits; save it as float32 or int32";
    facts.grey_bits = bits < 8 && !facts.has_palette ? (int)bits : 0;
    return facts;
}

/* libvips takes the values that a text file lacks as zeros. */
static bool lacks_values(contents file, int channels)
{
    double words = 0, size[2] = {};
    bool in_comment = false, in_word = false;
    for (size_t i = strlen("P1"); i < file.size; i++) {
        const uint8_t byte = file.bytes[i];
        in_comment = byte == '#' || (in_comment && byte != '\n');
        const bool is_digit = !in_comment && g_ascii_isdigit(byte);
        words += is_digit && !in_word;
        in_word = is_digit;
        if (is_digit && words <= 2)
            size[words == 2] = size[words == 2] * 10 + (byte - '0');
    }
    const int header_words = has_text(file, 0, "P1") ? 2 : 3;
    return words < header_words + size[0] * size[1] * channels;
}

static file_facts inspect_pnm(contents file)
{
    file_facts facts = {.format = &formats[FORMAT_PNM]};
    facts.grey_bits = has_text(file, 0, "P1") || has_text(file, 0, "P4");
    if (file.bytes[1] <= '3' && lacks_values(file, file.bytes[1] == '3' ? 3 : 1))
        facts.flaw = "it holds fewer separate values than its header says";
    FILE *stream = fmemopen((void *)file.bytes, file.size, "r");
    frame_header header;
    if (stream && read_frame_header(stream, &header, nullptr))
        facts.has_hidden_pages = has_text(file, (uint64_t)ftell(stream) + header.bytes, "P");
    if (stream)
        fclose(stream);
    return facts;
}

file_facts inspect_file(const uint8_t *bytes, size_t size)
{
    const contents file = {bytes, size, size > 0 && bytes[0] == 'I'};
    if (has_text(file, 0, "\xff\xd8\xff"))
        return (file_facts){.format = &formats[FORMAT_JPEG]};
    if (has_text(file, 0, "\x89PNG"))
        return inspect_png(file);
    const uint64_t version = number_at(file, 2, 2);
    if ((has_text(file, 0, "II") || has_text(file, 0, "MM")) &&
        (version == TIFF || version == BIG_TIFF))
        return inspect_tiff(file);
    if (has_text(file, 0, "RIFF") && has_text(file, 8, "WEBP"))
        return (file_facts){.format = &formats[FORMAT_WEBP]};
    if (has_text(file, 0, "P") && size > 2 && bytes[1] >= '1' && bytes[1] <= '6')
        return inspect_pnm(file);
    return (file_facts){};
}
