/* Decompositions of packed matrices, cuSOLVER's and our own, run on a chunk of the batch at a time: pack and
 * screen, solve, unpack. */
#pragma once
#include "cuda/vendors.h"

typedef struct chunk {
    const reams_context *ctx;
    void *handle;
    const record *r;
    cudaDataType type, real_type; /* of the matrices */
    int64_t m, n, count, matrix_bytes;
    char *a, *values, *vectors, *largest, *workspace, *host_workspace;
    int *info;
    size_t workspace_bytes, host_bytes;
} chunk;

typedef struct chunk_method {
    bool hermitian;
    int64_t value_bytes, vector_bytes; /* for each member; with no room of their own, vectors replace it */
    reams_status (*measure_workspace)(chunk *c);
    reams_status (*solve)(const chunk *c);
    const char *unpack; /* the kernel, and its items for each member */
    int64_t unpack_items;
    bool is_magma, is_ours; /* which have the same needs */
} chunk_method;

/* All of a method but its two functions. */
chunk_method eigh_chunks(const record *r);
chunk_method svd_chunks(const record *r);

/* The columns of U that are computed. Phases need both sides, even if only one is wanted. */
int64_t svd_width(const record *r);

reams_status run_in_chunks(const reams_context *ctx, void *handle, const record *r,
                           const chunk_method *method);
