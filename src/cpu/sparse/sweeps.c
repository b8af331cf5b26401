/* Sparse records for one type. The build defines DTYPE and PLANNER.
 * Work is cut into parts by its size alone, so the thread count does not change a bit of the result. */
#include "cpu/runtime/pool.h"
#include "cpu/sparse/sparse.h"
#include "cpu/sparse/tile_product.h"
#include "kernels/sparse/gather_entry.h"

enum { PART_WORK = 8192, MOST_CPU_PARTS = 256, PARTS_WORTH_THREADS = 4 };

typedef void part_runner(const record *r, const solve_state *k, index64 first, index64 end, double *sums);

/* The range is one of tiles if the sweep has a matrix, and otherwise of indices. */
SPECIALISED void visit_range(visit_kind kind, const record *r, const solve_state *shared, index64 first,
                             index64 end, double *part_sums) {
    const solve_state k = *shared; /* stores cannot alias a copy, so its fields stay in registers */
    const tile *tiles = r->operand[CSR_TILES].data;
    double sums[SUMS] = {0};
    double products[TILE_ROWS];
    if (!tiles)
        for (index64 i = first; i < end; i++) visit_index(kind, r, &k, i, stored_product(kind, r, i), sums);
    else
        for (const tile *t = tiles + first; t < tiles + end; t++) {
            multiply_tile(r, shared, *t, products);
            for (int i = 0; i < t->rows; i++) visit_index(kind, r, &k, t->row + i, products[i], sums);
        }
    EACH(sum, SUMS) part_sums[sum] = sums[sum];
}

static void sweep_part(const record *r, const solve_state *k, index64 first, index64 end, double *sums) {
    visit_kind kind = (visit_kind)r->parameter.sweep.visit;
    switch (kind) { /* the visits of every step get loops of their own */
    case VISIT_STORE: visit_range(VISIT_STORE, r, k, first, end, sums); break;
    case VISIT_GRADIENT: visit_range(VISIT_GRADIENT, r, k, first, end, sums); break;
    case VISIT_APPLY_BLOCKS: visit_range(VISIT_APPLY_BLOCKS, r, k, first, end, sums); break;
    case VISIT_CGNR_DIRECTION: visit_range(VISIT_CGNR_DIRECTION, r, k, first, end, sums); break;
    case VISIT_CGNR_IMAGE: visit_range(VISIT_CGNR_IMAGE, r, k, first, end, sums); break;
    case VISIT_CGNR_MOVE: visit_range(VISIT_CGNR_MOVE, r, k, first, end, sums); break;
    case VISIT_LSMR_MOVE: visit_range(VISIT_LSMR_MOVE, r, k, first, end, sums); break;
    case VISIT_LSMR_LEFT: visit_range(VISIT_LSMR_LEFT, r, k, first, end, sums); break;
    case VISIT_LSMR_RIGHT: visit_range(VISIT_LSMR_RIGHT, r, k, first, end, sums); break;
    default: visit_range(kind, r, k, first, end, sums);
    }
}

static void gather_part(const record *r, const solve_state *k, index64 first, index64 end, double *sums) {
    (void)k, (void)sums;
    for (index64 i = first; i < end; i++) gather_value(r, i);
}

static void gram_part(const record *r, const solve_state *k, index64 first, index64 end, double *sums) {
    (void)sums;
    for (index64 j = first; j < end; j++) {
        block_place place = k->places[j];
        for (int c = 0; c < place.position; c++)
            store_gram(k, place, c, gram_share(r, k, j, j - place.position + c, 0, 1));
    }
}

/* ---- Sharing out ---- */

static bool goes_by_tiles(const record *r) { return r->op == OP_SWEEP && r->operand[CSR_TILES].data; }

/* Each index counts as one, and so does each entry of its row. */
static index64 work_before(const record *r, index64 i) {
    const stack *offsets = &r->operand[CSR_OFFSETS], *tiles = &r->operand[CSR_TILES];
    if (r->op == OP_SPARSE_GATHER || !offsets->data) return i;
    if (goes_by_tiles(r))
        i = i < tiles->rows ? ((const tile *)tiles->data)[i].row : r->operand[CSR_OUTPUT].rows;
    return i + index_at(offsets->data, has_wide_indices(offsets), i);
}

static index64 first_after_work(const record *r, index64 length, index64 work) {
    index64 low = 0, high = length;
    while (low < high) {
        index64 middle = low + (high - low) / 2;
        if (work_before(r, middle) < work)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

typedef struct partition {
    const record *r;
    const solve_state *k;
    part_runner *run;
    int parts;
    const index64 *starts;
    double (*sums)[SUMS];
} partition;

/* A thread has the same run of parts in every sweep, which is then still in its cache. */
static void run_share(const party *p, int member) {
    const partition *all = p->shared;
    int members = p->hired + 1, end = all->parts * (member + 1) / members;
    for (int part = all->parts * member / members; part < end; part++)
        all->run(all->r, all->k, all->starts[part], all->starts[part + 1], all->sums[part]);
}

/* Returns the number of parts, each of which has filled a row of `sums`. */
static int share_out(const record *r, const solve_state *k, part_runner *run, index64 length, int threads,
                     double (*sums)[SUMS]) {
    index64 work = work_before(r, length);
    int parts = (int)larger(1, smaller(work / PART_WORK, MOST_CPU_PARTS));
    index64 each = divide_up(work, parts), starts[MOST_CPU_PARTS + 1] = {0};
    for (int part = 1; part <= parts; part++) starts[part] = first_after_work(r, length, part * each);
    party p = {run_share, &(partition){r, k, run, parts, starts, sums}};
    if (parts >= PARTS_WORTH_THREADS) hire_workers(&p, (int)smaller(threads, parts));
    run_share(&p, 0);
    dismiss_workers(&p);
    return parts;
}

static void sweep(const record *r, solve_state *k, int threads, double (*sums)[SUMS]) {
    if (has_flag(r, WHILE_RUNNING) && k->reason != RUNNING) return;
    index64 length = r->operand[goes_by_tiles(r) ? CSR_TILES : CSR_OUTPUT].rows;
    int parts = share_out(r, k, sweep_part, length, threads, sums);
    EACH(sum, SUMS) {
        if (!(sums_made_by((visit_kind)r->parameter.sweep.visit) >> sum & 1)) continue;
        k->total[sum] = 0;
        for (int part = 0; part < parts; part++) k->total[sum] += sums[part][sum];
    }
    conclude(r, k);
}

sparse_runner PLANNER;

void PLANNER(const record *r, int threads) {
    solve_state *k = r->operand[CSR_STATE].data, none = {0}; /* a plain product has no solve */
    double sums[MOST_CPU_PARTS][SUMS];
    if (r->op == OP_SPARSE_GATHER)
        share_out(r, k, gather_part, r->operand[GATHER_TO].rows, threads, sums);
    else if (r->op == OP_SPARSE_GRAM && k)
        share_out(r, k, gram_part, r->operand[CSR_OUTPUT].rows, threads, sums);
    else
        sweep(r, k ? k : &none, threads, sums);
}
