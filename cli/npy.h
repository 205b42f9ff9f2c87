/* A matrix of float32 that is laid out as the .npy file that numpy reads. */
#ifndef CLI_NPY_H
#define CLI_NPY_H

#include "errors.h"

/* Release it with g_free. */
typedef struct npy_matrix npy_matrix;

npy_matrix *npy_allocate(size_t rows, size_t columns, GError **error);
float *npy_values(npy_matrix *matrix);
bool npy_save(const npy_matrix *matrix, const char *path, GError **error);

#endif
