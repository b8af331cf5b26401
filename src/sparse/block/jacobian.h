/* A sparse matrix J of small dense blocks.
 *
 * Its columns are cut into bands, each of blocks of one width. The blocks of J that have one height and lie
 * in one band are a family, and are one array, so that a product takes a launch for each family. */
#pragma once
#include "sparse/block/tasks.h"

enum { WIDEST_BLOCK = 128 };

typedef struct band {
    int size;
    int64_t count, first_column;
} band;

typedef struct family {
    const band *band;
    int rows;
    int64_t count;
    view values;
    const block_site *sites; /* on the device */
    sum_plan by_column;

    /* On the host. The blocks in the band's block c are terms[k] for starts[c] <= k < starts[c + 1]. */
    block_site *host_sites;
    block_term *terms;
    int32_t *starts;
} family;

/* Blocks that follow each other down the rows. The kth is in its band's block `shift + (blocks ? blocks[k] :
 * k)`. Two strips have either the same rows or none in common. */
typedef struct strip {
    const band *band;
    int rows;
    int64_t count, first_row;
    const int32_t *blocks;
    int64_t shift;

    family *family; /* these are filled in */
    int64_t first;
} strip;

/* Some neighbouring bands. */
typedef struct band_range {
    const band *first, *end;
} band_range;

static inline bool is_within(band_range range, const band *b) { return b >= range.first && b < range.end; }

typedef struct block_jacobian {
    reams_dtype dtype;
    int64_t rows, cols; /* each less than 2^31 */
    band_range bands;
    strip *strips; /* by their first rows */
    int64_t strip_count;

    family *families; /* by their bands, each of which has one or more; these are filled in */
    int64_t family_count;
} block_jacobian;

/* Sorts the pattern, and makes room for the values. */
reams_status lay_out_jacobian(const reams_context *ctx, holdings *h, block_jacobian *j);

/* (count, rows, size) */
view values_of_strip(const strip *s);

/* Zeros the strip's columns where `held`, which has an entry for each column of J, is not zero. */
reams_status hold_strip(const reams_context *ctx, const strip *s, const view *held);

/* out = base + factor A input, or the same with A', where A is J's columns in the range. The base is `out`,
 * NULL for zeros, or with A' any other vector. Vectors over columns start at J's first. */
typedef struct block_product {
    band_range range;
    const view *out, *base;
    double factor;
    const view *input;
} block_product;

reams_status multiply_blocks(const reams_context *ctx, const block_jacobian *j, const block_product *p);

/* With no input, it sums the squares of each column. */
reams_status multiply_blocks_back(const reams_context *ctx, const block_jacobian *j, const block_product *p);

static inline block_shape shape_of(const family *f) { return (block_shape){f->rows, f->band->size}; }
