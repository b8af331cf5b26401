/* A sparse matrix on a device. */
#pragma once
#include "core/tensor.h"
#include "sparse/pattern.h"

typedef struct csr {
    int64_t rows, cols, tile_count, piece_count;
    view offsets, indices, values, tiles;
} csr;

/* The transpose is kept too, since multiplying by a transposed CSR scatters, and so neither repeats nor is
 * fast.
 */
struct reams_sparse {
    atomic_llong references;
    device *device;
    int64_t shape[2], given_count;
    csr side[2];              /* A and A' */
    view order, runs, mirror; /* as in `pattern`; without storage where that has none */
};

enum { MATRIX_STORAGES = 11 };

static inline reams_dtype matrix_dtype(const reams_sparse *a) { return a->side[0].values.form.dtype; }

/* `values` has one for each given entry, on any device. */
reams_status make_matrix(const reams_context *ctx, const given_pattern *given, const view *values,
                         reams_sparse **out);

/* From now on, values come in the order of the matrix's own rows. */
void forget_given_order(reams_sparse *a);

/* Fills in MATRIX_STORAGES uses, for reading. */
void list_matrix_uses(const reams_sparse *a, storage_use *uses);

reams_status check_matrix_device(const reams_context *ctx, const reams_sparse *a);

/* That `v` is a vector of the matrix's type, on its device. `each` says what it has an entry for. */
reams_status check_vector(const reams_sparse *a, const view *v, const char *name, int64_t length,
                          const char *each);

/* New storage on the context's device: unset, or a copy of the host's array. */
reams_status new_vector(const reams_context *ctx, reams_dtype dtype, int64_t length, view *out);
reams_status upload_vector(const reams_context *ctx, const void *data, reams_dtype dtype, int64_t length,
                           view *out);

/* A record that sweeps over the rows of `m`, multiplying each by `input`. */
record product_record(const csr *m, void *input, void *output);
