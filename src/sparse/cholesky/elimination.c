#include "sparse/cholesky/elimination.h"

#include "third_party/amd/amd.h"

#include <string.h>

/* Lists the neighbours under the numbers in turn_of. */
static void list_neighbours(const block_pattern *a, elimination *e) {
    memset(e->starts, 0, (size_t)(e->count + 2) * sizeof *e->starts);
    for (int fills = 0; fills <= 1; fills++) {
        for (int64_t k = 0; k < a->blocks; k++) {
            const int32_t i = e->turn_of[a->rows[k]], j = e->turn_of[a->cols[k]];
            if (i == j || i == NONE || j == NONE) continue;
            if (fills)
                e->neighbours[e->starts[i + 1]++] = j, e->neighbours[e->starts[j + 1]++] = i;
            else
                e->starts[i + 2]++, e->starts[j + 2]++;
        }
        if (!fills) open_lists(e->starts, e->count);
    }
}

static void renumber(const block_pattern *a, elimination *e, const int32_t *new_turn) {
    for (int32_t run = 0; run < a->count; run++)
        if (e->turn_of[run] != NONE) e->turn_of[run] = new_turn[e->turn_of[run]];
    list_neighbours(a, e);
}

/* Approximate minimum degree (Amestoy, Davis and Duff, 1996). */
static reams_status order_by_degree(const elimination *e, int32_t *new_turn, int32_t *sequence) {
    int32_t *starts = new_turn;
    for (int32_t j = 0; j <= e->count; j++) starts[j] = (int32_t)e->starts[j];
    if (amd_order(e->count, starts, e->neighbours, sequence, NULL, NULL) < AMD_OK)
        return fail(REAMS_ERROR_MEMORY, "out of host memory, ordering a sparse matrix");
    for (int32_t turn = 0; turn < e->count; turn++) new_turn[sequence[turn]] = turn;
    return REAMS_OK;
}

/* Each run adopts the trees that hold its earlier neighbours (Liu, 1986). */
static void find_parents(elimination *e, int32_t *ancestor) {
    for (int32_t i = 0; i < e->count; i++) {
        e->parent[i] = ancestor[i] = NONE;
        for (int64_t k = e->starts[i]; k < e->starts[i + 1]; k++)
            for (int32_t j = e->neighbours[k], next; j != NONE && j < i; j = next) {
                next = ancestor[j], ancestor[j] = i;
                if (next == NONE) e->parent[j] = i;
            }
    }
}

/* Gives each subtree a range of turns that ends with its root's, and keeps the order of siblings. */
static void order_by_subtrees(const elimination *e, int32_t *new_turn, int32_t *room) {
    int32_t *sizes = new_turn, roots_room = e->count;
    for (int32_t j = 0; j < e->count; j++) sizes[j] = 1;
    for (int32_t j = 0; j < e->count; j++)
        if (e->parent[j] != NONE) sizes[e->parent[j]] += sizes[j];
    for (int32_t j = e->count - 1; j >= 0; j--) {
        int32_t *end = e->parent[j] == NONE ? &roots_room : &room[e->parent[j]];
        room[j] = *end - 1, *end -= sizes[j];
        new_turn[j] = room[j];
    }
}

static int32_t root_of(int32_t *ancestor, int32_t j) {
    for (; ancestor[j] != j; j = ancestor[j]) ancestor[j] = ancestor[ancestor[j]];
    return j;
}

/* Row i of L is the union of the paths from i's earlier neighbours up to i. So i's size is added at each of
 * those, and taken off where each path meets the one before, and at i. A column's count is then the sum over
 * its subtree (Gilbert, Ng and Peyton, 1994). Partial sums may wrap. */
static void count_rows_below(elimination *e, int32_t *ancestor, int32_t *last_neighbour) {
    uint32_t *sum = (uint32_t *)e->below;
    for (int32_t j = 0; j < e->count; j++) ancestor[j] = j, last_neighbour[j] = NONE;
    for (int32_t j = 0; j < e->count; j++) {
        for (int64_t k = e->starts[j]; k < e->starts[j + 1]; k++) {
            const int32_t i = e->neighbours[k];
            if (i < j) continue;
            const int32_t meeting = last_neighbour[i] == NONE ? i : root_of(ancestor, last_neighbour[i]);
            sum[j] += (uint32_t)run_size(e, i), sum[meeting] -= (uint32_t)run_size(e, i);
            last_neighbour[i] = j;
        }
        if (e->parent[j] != NONE) ancestor[j] = e->parent[j], sum[e->parent[j]] += sum[j];
    }
}

static reams_status plan_with(const block_pattern *a, elimination *e, int32_t *turns, int32_t *spare) {
    for (int32_t run = 0; run < a->count; run++) e->turn_of[run] = a->sizes[run] ? e->count++ : NONE;
    list_neighbours(a, e);
    TRY(order_by_degree(e, turns, spare));
    renumber(a, e, turns);
    find_parents(e, spare);
    order_by_subtrees(e, turns, spare);
    renumber(a, e, turns);
    find_parents(e, spare);

    for (int32_t run = 0; run < a->count; run++)
        if (a->sizes[run]) e->first[e->turn_of[run] + 1] = a->sizes[run];
    for (int32_t j = 0; j < e->count; j++) e->first[j + 1] += e->first[j];
    count_rows_below(e, turns, spare);
    return REAMS_OK;
}

reams_status plan_elimination(const block_pattern *a, elimination *e) {
    const int64_t n = a->count;
    array_pile *kept = &e->memory;
    int32_t *work = NULL;
    TAKE(kept, e->turn_of, n), TAKE(kept, e->first, n + 1), TAKE(kept, e->parent, n), TAKE(kept, e->below, n);
    TAKE(kept, e->starts, n + 2), TAKE(kept, e->neighbours, 2 * a->blocks), TAKE(kept, work, 2 * n + 1);
    CHECK_TAKEN(kept);
    return plan_with(a, e, work + n, work);
}
