/* eig in shared memory, by a warp or, for the smallest orders, a thread. VARIANT says that the matrix is
 * real. */
#pragma once
#include "kernels/warp/eigenpairs.h"
#include "math/warp/eig.h"

enum { ORDER = ROWS, PITCH = ORDER + 1, WITH_VECTORS = WANTED >> EIG_VECTORS & 1, REAL_MATRIX = VARIANT };
enum { CREW = ORDER <= 4 ? 1 : WARP };
enum { BLOCK = CREW == 1 ? 32 : 64, BLOCK_ITEMS = BLOCK / CREW, RESIDENT_BLOCKS = 1 };

typedef struct crew_memory {
    scalar t[ORDER][PITCH], z[WITH_VECTORS ? ORDER : 1][PITCH];
    scalar values[ORDER];
    real stretch[ORDER], last[ORDER];
    unsigned links[ORDER];
    int order[ORDER];
    window coupled;
} crew_memory;

typedef struct block_memory {
    crew_memory crew[BLOCK_ITEMS];
} block_memory;

/* Finds the permutation. Returns the largest entry, or infinity if one is not finite. */
FN real inspect(const stack *s, index64 start, int n, crew_memory *m) {
    survey seen = survey_begin();
    AMONG(CREW, i, 0, n) {
        unsigned links = 0;
        for (int j = 0; j < n; j++) {
            scalar entry = read_entry(s, start, REAL_MATRIX, i, j);
            survey_add(&seen, entry);
            links |= (unsigned)(j != i && rough_size(entry) != 0) << j;
        }
        m->links[i] = links;
    }
    sync_among(CREW);
    if (rank_among(CREW) == 0) m->coupled = isolate_eigenvalues(n, m->links, m->order);
    sync_among(CREW);
    return max_among(CREW, survey_result(seen));
}

/* `outer` scales A, and `inner` has scaled w. */
FN bool is_accurate(const stack *s, index64 start, int n, const crew_memory *m, scaling outer,
                    scaling inner) {
    real residual = 0, size = 0;
    AMONG(CREW, j, 0, n) {
        const scalar *x = m->t[j];
        scalar value = scale_down(outer, scale_scalar_back(inner, m->values[j]));
        ROLLED for (int i = 0; i < n; i++) {
            scalar sum = mul(value, x[i]);
            for (int k = 0; k < n; k++)
                sum = sub_product(sum, scale_down(outer, read_entry(s, start, REAL_MATRIX, i, k)), x[k]);
            residual += abs2(sum), size += abs2(scale_down(outer, read_entry(s, start, REAL_MATRIX, i, j)));
        }
    }
    return meets_eig_bound(n, sum_among(CREW, residual), sum_among(CREW, size));
}

/* If balancing has spoilt the vectors, we start again without. */
FN int solve(const stack *s, index64 start, int n, real largest, crew_memory *m, scaling *scale) {
    const schur form = {CREW, n, PITCH, REAL_MATRIX, WITH_VECTORS, (scalar *)m->t, (scalar *)m->z};
    const eigenproblem problem = {form, m->order, m->values, m->stretch, m->last};
    ROLLED for (window lines = m->coupled;; lines.high = 0) {
        scalar own[ORDER];
        sync_among(CREW);
        ROLLED for (int i = 0; i < n; i++) AMONG(CREW, j, 0, n) m->t[i][j] =
            read_entry(s, start, REAL_MATRIX, m->order[i], m->order[j]);
        const eig_outcome found = warp_eig(problem, lines, own);
        *scale = found.scale;
        if (!WITH_VECTORS || found.info) return found.info;
        if (!found.is_stretched || is_accurate(s, start, n, m, unit_scaling(largest), *scale))
            return INFO_FINE;
    }
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    crew_memory *m = &memory->crew[thread_index() / CREW];
    index64 member = block * BLOCK_ITEMS + thread_index() / CREW;
    if (member >= r->count) return;
    const stack *s = &r->operand[EIG_MATRIX];
    index64 start = member_offset(r, s, member);
    int n = (int)s->rows;
    real largest = inspect(s, start, n, m);
    scaling scale = unit_scaling(1);
    int info = is_infinite(largest) ? INFO_NOT_FINITE : solve(s, start, n, largest, m, &scale);
    sync_among(CREW);
    AMONG(CREW, j, 0, n) store_eigenpair(r, member, m->values, j, scale, m->t[j], info != 0);
    if (rank_among(CREW) == 0) store_info(r, member, info);
}
