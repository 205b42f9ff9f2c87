#include "npy.h"

#include "outputs.h"

constexpr int HEADER_BYTES = 128;

struct npy_matrix {
    size_t value_count;
    /* The file, from here on. */
    char magic[8];
    uint16_t description_bytes;
    char description[HEADER_BYTES - 10];
    float values[];
};

npy_matrix *npy_allocate(size_t rows, size_t columns, GError **error)
{
    npy_matrix *matrix =
        allocate(sizeof *matrix / sizeof(float) + rows * columns, sizeof(float), error);
    if (!matrix)
        return nullptr;
    matrix->value_count = rows * columns;
    memcpy(matrix->magic, "\x93NUMPY\1\0", sizeof matrix->magic);
    matrix->description_bytes = GUINT16_TO_LE(sizeof matrix->description);
    const int length =
        g_snprintf(matrix->description, sizeof matrix->description,
                   "{'descr': '%cf4', 'fortran_order': False, 'shape': (%zu, %zu), }",
                   G_BYTE_ORDER == G_LITTLE_ENDIAN ? '<' : '>', rows, columns);
    memset(matrix->description + length, ' ', sizeof matrix->description - (size_t)length);
    matrix->description[sizeof matrix->description - 1] = '\n';
    return matrix;
}

float *npy_values(npy_matrix *matrix)
{
    return matrix->values;
}

bool npy_save(const npy_matrix *matrix, const char *path, GError **error)
{
    return write_file(path, (const char *)matrix + offsetof(npy_matrix, magic),
                      HEADER_BYTES + matrix->value_count * sizeof(float), error);
}
