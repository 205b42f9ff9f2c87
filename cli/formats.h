/* The image formats, and the few facts about a file that libvips does not tell. */
#ifndef CLI_FORMATS_H
#define CLI_FORMATS_H

#include <stddef.h>
#include <stdint.h>

#define FORMAT_NAMES "JPEG, PNG, TIFF, WebP or PNM"

typedef enum format_id {
    FORMAT_JPEG,
    FORMAT_PNG,
    FORMAT_TIFF,
    FORMAT_WEBP,
    FORMAT_PNM,
} format_id;

typedef struct image_format {
    format_id id;
    const char *name;
    const char *loader; /* libvips' operation */
    const char *extensions[6];
    int max_bits; /* 8, 16, or 64 for every type */
    bool has_alpha, has_pages;
} image_format;

const image_format *format_of_id(format_id id);

/* By a file name's extension, in either case; nullptr if it is none of theirs. */
const image_format *format_of_name(const char *name);

typedef struct file_facts {
    const image_format *format; /* nullptr if it is none of them */
    bool has_palette;
    bool has_hidden_pages; /* later frames that libvips cannot read */
    bool has_extra_data;   /* a channel after the colours that is declared not to be alpha */
    const char *flaw;      /* why it cannot be read, where libvips would not say; or nullptr */
    int grey_bits;         /* 1, 2 or 4 if libvips stretches so few bits to 8; else 0 */
} file_facts;

/* Goes by the contents. */
file_facts inspect_file(const uint8_t *bytes, size_t size);

#endif
