#include "sparse/block/pairs.h"

#include "sparse/grouping.h"

#include <string.h>

/* ---- Cliques ---- */

/* Sets the clique of each row at which a block starts, and returns how many cliques there are. */
static int64_t number_cliques(const schur_system *s, int32_t *of_row) {
    const block_jacobian *j = s->j;
    int64_t count = s->inner ? s->eliminated.first->count : 0;
    for (const strip *t = j->strips, *end = j->strips + j->strip_count; t < end;) {
        const strip *first = t;
        const block_site *sites = NULL;
        for (; t < end && t->first_row == first->first_row; t++)
            if (is_within(s->eliminated, t->band)) sites = t->family->host_sites + t->first;
        for (int64_t k = 0; k < first->count; k++)
            of_row[first->first_row + k * first->rows] = sites ? sites[k].column : (int32_t)count++;
    }
    return count;
}

typedef struct clique_sorting {
    const clique_list *list;
    const int32_t *of_row, *order;
} clique_sorting;

static void look_up_cliques(const void *shared, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const clique_sorting *s = shared;
    for (int64_t k = first; k < end; k++) s->list->clique_of[k] = s->of_row[s->list->family->terms[k].row];
}

static void list_members(const void *shared, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const clique_sorting *s = shared;
    const family *f = s->list->family;
    for (int64_t k = first; k < end; k++) {
        const block_term term = f->terms[s->order[k]];
        s->list->members[k] = (struct clique_member){term, f->host_sites[term.block].column};
    }
}

static reams_status sort_into_cliques(const reams_context *ctx, holdings *h, holdings *passing,
                                      const schur_system *s, complement *c) {
    int32_t *of_row = NULL, *order = NULL;
    HOLD_ON_HOST(ctx, passing, of_row, s->j->rows);
    const int64_t cliques = number_cliques(s, of_row);
    for (clique_list *list = c->lists; list < c->lists + c->list_count; list++) {
        const int64_t count = list->family->count;
        HOLD_ON_HOST(ctx, passing, order, count);
        HOLD_ON_HOST(ctx, h, list->clique_of, count);
        HOLD_ON_HOST(ctx, h, list->members, count);
        HOLD_ON_HOST(ctx, h, list->starts, cliques + 1);
        const clique_sorting sorting = {list, of_row, order};
        TRY(in_parallel(ctx, look_up_cliques, &sorting, count, 2, 0));
        TRY(group_by_key(ctx, &(keyed_items){list->clique_of, 1, count, cliques}, list->starts, order));
        TRY(in_parallel(ctx, list_members, &sorting, count, 3, 0));
    }
    for (int64_t k = 0; k < cliques; k++) {
        double size = 0;
        for (int64_t i = 0; i < c->list_count; i++) size += c->lists[i].starts[k + 1] - c->lists[i].starts[k];
        c->most_pairs += size * size;
    }
    return REAMS_OK;
}

reams_status find_cliques(const reams_context *ctx, holdings *h, const schur_system *s, complement *c) {
    *c = (complement){0};
    HOLD_ON_HOST(ctx, h, c->lists, s->j->family_count);
    for (const family *f = s->j->families; f < s->j->families + s->j->family_count; f++)
        if (is_within(s->kept, f->band) && f->count) c->lists[c->list_count++] = (clique_list){f};
    holdings passing = {0};
    const reams_status status = sort_into_cliques(ctx, h, &passing, s, c);
    release_holdings(&passing);
    return status;
}

/* ---- Pairs. A thread takes whole rows of S's blocks, and has a number for each block of columns. ---- */

typedef enum pair_pass { COUNT_BLOCKS, LIST_BLOCKS, LIST_PAIRS } pair_pass;

typedef struct pair_walk {
    const pairing *pairing;
    pair_pass pass;
    block_term *pairs;
} pair_walk;

/* Adds one to next[column] for each pair in the row. With `pairs`, that is where the pair goes. Without, it
 * lists the columns that had none in `found`, and returns their count. */
static inline int32_t walk_row(const pairing *p, int32_t row, int32_t *next, int32_t *found,
                               block_term *pairs) {
    enum { AHEAD = 8 };
    const family *f = p->left->family;
    const int32_t *clique_of = p->left->clique_of, *starts = p->right->starts, end = f->starts[row + 1];
    const int32_t last_column = left_band(p) == right_band(p) ? row : INT32_MAX;
    const struct clique_member *members = p->right->members;
    int32_t count = 0;
    for (int32_t k = f->starts[row]; k < end; k++) {
        if (k < end - 2 * AHEAD)
            __builtin_prefetch(starts + clique_of[k + 2 * AHEAD]),
                __builtin_prefetch(members + starts[clique_of[k + AHEAD]]);
        const struct clique_member *other = members + starts[clique_of[k]],
                                   *after = members + starts[clique_of[k] + 1];
        for (; other < after && other->column <= last_column; other++) {
            const int64_t place = next[other->column]++;
            if (pairs) pairs[2 * place] = f->terms[k], pairs[2 * place + 1] = other->term;
            if (found) found[count] = other->column, count += place == 0;
        }
    }
    return count;
}

static void tally_row(const pair_walk *w, int32_t row, int32_t *tally, int32_t *found) {
    const pairing *p = w->pairing;
    const int32_t count = walk_row(p, row, tally, found, NULL);
    int32_t pairs = 0;
    for (int32_t k = 0; k < count; k++) {
        if (w->pass == LIST_BLOCKS) {
            p->sites[p->first_block[row] + k] = (block_site){row, found[k]};
            p->starts[p->first_block[row] + k] = p->first_pair[row] + pairs;
        }
        pairs += tally[found[k]], tally[found[k]] = 0;
    }
    if (w->pass == COUNT_BLOCKS) p->first_block[row + 1] = count, p->first_pair[row + 1] = pairs;
}

static void walk_rows(const void *shared, int64_t first, int64_t end, void *scratch) {
    const pair_walk *w = shared;
    const pairing *p = w->pairing;
    int32_t *next = scratch;
    memset(next, 0, (size_t)right_band(p)->count * sizeof *next);
    for (int32_t row = (int32_t)first; row < end; row++) {
        if (w->pass != LIST_PAIRS) {
            tally_row(w, row, next, next + right_band(p)->count);
            continue;
        }
        for (int32_t k = p->first_block[row]; k < p->first_block[row + 1]; k++)
            next[p->sites[k].column] = p->starts[k];
        walk_row(p, row, next, NULL, w->pairs);
    }
}

static reams_status walk(const reams_context *ctx, const pair_walk *w) {
    const int64_t rows = left_band(w->pairing)->count, columns = right_band(w->pairing)->count;
    const double cost = 5 + 15.0 * (double)w->pairing->left->family->count / (double)rows;
    return in_parallel(ctx, walk_rows, w, rows, cost, (2 * columns + 1) * (int64_t)sizeof(int32_t));
}

static reams_status find_blocks(const reams_context *ctx, holdings *h, pairing *p) {
    const int64_t rows = left_band(p)->count;
    HOLD_ON_HOST(ctx, h, p->first_block, rows + 1);
    HOLD_ON_HOST(ctx, h, p->first_pair, rows + 1);
    TRY(walk(ctx, &(pair_walk){p, COUNT_BLOCKS}));
    p->first_block[0] = p->first_pair[0] = 0;
    for (int64_t row = 0; row < rows; row++)
        p->first_block[row + 1] += p->first_block[row], p->first_pair[row + 1] += p->first_pair[row];
    p->count = p->first_block[rows];
    HOLD_ON_HOST(ctx, h, p->sites, p->count);
    HOLD_ON_HOST(ctx, h, p->starts, p->count + 1);
    p->starts[p->count] = p->first_pair[rows];
    return walk(ctx, &(pair_walk){p, LIST_BLOCKS});
}

reams_status find_complement(const reams_context *ctx, holdings *h, complement *c) {
    if (c->most_pairs > INT32_MAX)
        return refuse(
            "a Cholesky solver would have to list about %.1e products of blocks; use conjugate gradients",
            c->most_pairs / 2);
    HOLD_ON_HOST(ctx, h, c->pairings, c->list_count * c->list_count);
    for (const clique_list *left = c->lists, *end = left + c->list_count; left < end; left++)
        for (const clique_list *right = c->lists; right < end && right->family->band <= left->family->band;
             right++) {
            pairing *p = &c->pairings[c->pairing_count];
            *p = (pairing){left, right, .first_element = c->elements};
            TRY(find_blocks(ctx, h, p));
            c->pairing_count += p->count > 0, c->blocks += p->count, c->pairs += p->starts[p->count];
            c->elements += p->count * left_band(p)->size * right_band(p)->size;
        }
    return REAMS_OK;
}

reams_status list_pairs(const reams_context *ctx, holdings *h, complement *c) {
    for (pairing *p = c->pairings; p < c->pairings + c->pairing_count; p++) {
        pair_walk w = {p, LIST_PAIRS};
        HOLD_ON_HOST(ctx, h, w.pairs, 2 * (int64_t)p->starts[p->count]);
        TRY(walk(ctx, &w));
        TRY(plan_sums(
            ctx, h, p->left->family->values.form.dtype,
            &(sorted_terms){w.pairs, 2, p->starts, p->count, left_band(p)->size * right_band(p)->size},
            &p->plan));
    }
    return REAMS_OK;
}

reams_status form_complement(const reams_context *ctx, const schur_system *s, const complement *c,
                             const view *values) {
    for (const pairing *p = c->pairings; p < c->pairings + c->pairing_count; p++) {
        const family *left = p->left->family, *right = p->right->family;
        TRY(sum_terms(ctx, &p->plan,
                      &(block_task){BLOCK_PAIRS,
                                    {left->rows, left->band->size, right->rows, right->band->size, s->inner},
                                    .out = element_at(values, p->first_element),
                                    .left = view_data(&left->values),
                                    view_data(&right->values),
                                    view_data(&s->whitened)}));
    }
    return REAMS_OK;
}
