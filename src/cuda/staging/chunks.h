/* Decompositions of packed matrices, the vendors' and our own, run on a chunk of the batch at a time: pack
 * and screen, solve, unpack. */
#pragma once
#include "cuda/staging/packing.h"
#include "kernels/vendor/vendor_chunk.h"

/* A solver gets a chunk as a record of its own, whose operands are those of vendor_chunk.h, packed, and this.
 * The vectors have as many columns as are wanted. Their members may be further apart, or else have no room at
 * all, and then belong where the matrices were. */
enum { CHUNK_WORKSPACE = 2 };

typedef struct chunk_method {
    bool hermitian;
    reams_dtype value_type;
    int64_t width, vector_room; /* the vectors' columns, and the elements that each member has for them */
    const char *unpack;         /* the kernel, and its items for each member */
    int64_t unpack_items;

    lister *solve;
    int64_t (*workspace_bytes)(const record *chunk); /* before it has memory; NULL for a vendor's solver */
    const char *title;
} chunk_method;

/* The first half of a method. */
chunk_method eigh_chunks(const record *r);
chunk_method svd_chunks(const record *r);

/* Workspaces are far larger than small matrices, so a solver takes fewer at once rather than more than this.
 */
static const int64_t MOST_WORKSPACE = (int64_t)4 << 30;

void list_in_chunks(launch_list *l, const record *r, const chunk_method *method);
