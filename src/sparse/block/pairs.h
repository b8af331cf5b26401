/* The pattern of a Schur complement, and the products that add to each of its blocks.
 *
 * The blocks of F in the rows of one eliminated block are a clique, and so are those of any other row of
 * blocks. Each two blocks of a clique add a product to S. Those in S's lower triangle are listed. */
#pragma once
#include "sparse/block/schur.h"

/* One family's blocks by their cliques, on the host. */
typedef struct clique_list {
    const family *family;
    int32_t *clique_of; /* each of the family's terms */
    int32_t *starts;
    struct clique_member {
        block_term term;
        int column;
    } * members; /* within a clique, by their columns */
} clique_list;

/* The blocks of S that two families add to. Another pairing may add to the same. */
typedef struct pairing {
    const clique_list *left, *right;
    int64_t count, first_element; /* of its blocks, among all of S's values */
    block_site *sites;            /* on the host, as blocks of the two bands */
    int32_t *first_block;         /* for each row of blocks */
    int32_t *first_pair;          /* likewise */
    int32_t *starts;              /* for each block, of its pairs */
    sum_plan plan;
} pairing;

typedef struct complement {
    clique_list *lists;
    int64_t list_count;
    double most_pairs; /* within a factor of two */

    pairing *pairings;
    int64_t pairing_count, blocks, elements, pairs;
} complement;

/* These come in this order. The first takes time in proportion to J, and the others to the pairs. */
reams_status find_cliques(const reams_context *ctx, holdings *h, const schur_system *s, complement *c);
reams_status find_complement(const reams_context *ctx, holdings *h, complement *c);
reams_status list_pairs(const reams_context *ctx, holdings *h, complement *c);

/* Sets the `elements` values of S - D. */
reams_status form_complement(const reams_context *ctx, const schur_system *s, const complement *c,
                             const view *values);

static inline const band *left_band(const pairing *p) { return p->left->family->band; }
static inline const band *right_band(const pairing *p) { return p->right->family->band; }
