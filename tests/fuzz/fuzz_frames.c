/* The tool's own parsers: the stream of frames, and the look at a file's header. */
#include <stdlib.h>

#include "formats.h"
#include "frames.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    inspect_file(data, size);
    FILE *stream = fmemopen((void *)data, size, "r");
    if (!stream)
        return 0;
    g_autoptr(GError) error = nullptr;
    frame_header header;
    while (!error && has_next_frame(stream) && read_frame_header(stream, &header, &error) &&
           header.bytes <= 2 * size) {
        g_autofree void *pixels = g_malloc(header.bytes);
        read_frame_pixels(stream, &header, pixels, &error);
    }
    fclose(stream);
    return 0;
}
