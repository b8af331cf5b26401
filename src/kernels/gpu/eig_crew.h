/* eig in shared memory, by a warp or, for the smallest orders, a thread: balancing, the Schur form, and back
 * substitution. VARIANT says that the matrix is real. */
#pragma once
#define CREW (ROWS <= 4 ? 1 : 32)
#include "kernels/balance.h"
#include "kernels/eigenpairs.h"
#include "kernels/simt.h"

enum { ORDER = ROWS, WITH_VECTORS = WANTED >> EIG_VECTORS & 1, REAL_MATRIX = VARIANT };
enum { BLOCK = CREW == 1 ? 32 : 64, BLOCK_ITEMS = BLOCK / CREW, RESIDENT_BLOCKS = 1 };

#include "kernels/schur.h"

typedef struct crew_memory {
    schur form;
    scalar values[ORDER];
    real stretch[ORDER], last[ORDER];
    unsigned links[ORDER];
    int order[ORDER];
    window coupled;
} crew_memory;

typedef struct block_memory {
    crew_memory crew[BLOCK_ITEMS];
} block_memory;

FN scalar read_entry(const stack *s, index64 start, int i, int j) {
    index64 at = start + i * s->row_stride + j * s->col_stride;
    return REAL_MATRIX ? from_real(((const real *)s->data)[at]) : ((const scalar *)s->data)[at];
}

/* Finds the permutation. Returns the largest entry, or infinity if one is not finite. */
FN real inspect(const stack *s, index64 start, int n, crew_memory *m) {
    survey seen = survey_begin();
    SHARE(int, i, 0, n) {
        unsigned links = 0;
        for (int j = 0; j < n; j++) {
            scalar entry = read_entry(s, start, i, j);
            survey_add(&seen, entry);
            links |= (unsigned)(j != i && rough_size(entry) != 0) << j;
        }
        m->links[i] = links;
    }
    crew_sync();
    if (crew_rank() == 0) m->coupled = isolate_eigenvalues(n, m->links, m->order);
    crew_sync();
    return crew_max(survey_result(seen));
}

FN scaling scale_to_unit(int n, schur *form) {
    real largest = 0;
    for (int i = 0; i < n; i++)
        SHARE(int, j, 0, n) largest = greater(rough_size(form->t[i][j]), largest);
    scaling scale = unit_scaling(crew_max(largest));
    for (int i = 0; i < n; i++)
        SHARE(int, j, 0, n) form->t[i][j] = scale_down(scale, form->t[i][j]);
    crew_sync();
    return scale;
}

/* Undoes the balancing. T is done with, and its row j takes eigenvector j. */
FN void restore_eigenvectors(int n, crew_memory *m) {
    SHARE(int, j, 0, n) {
        for (int i = 0; i < n; i++) m->form.t[j][m->order[i]] = scaled(m->form.z[j][i], m->stretch[i]);
        normalize_eigenvector(n, m->form.t[j], REAL_MATRIX && im(m->values[j]) == 0);
    }
}

/* Whether |A V - V diag(w)| is within half of our bound. `outer` scales A, and `inner` has scaled w. */
FN bool is_accurate(const stack *s, index64 start, int n, const crew_memory *m, scaling outer,
                    scaling inner) {
    real residual = 0, size = 0, bound = 5 * (real)GREATER(n, 8) * EPS;
    SHARE(int, j, 0, n) {
        const scalar *x = m->form.t[j];
        scalar value = scale_down(outer, scale_scalar_back(inner, m->values[j]));
        ROLLED for (int i = 0; i < n; i++) {
            scalar sum = mul(value, x[i]);
            for (int k = 0; k < n; k++)
                sum = sub_product(sum, scale_down(outer, read_entry(s, start, i, k)), x[k]);
            residual += abs2(sum), size += abs2(scale_down(outer, read_entry(s, start, i, j)));
        }
    }
    residual = crew_sum(residual), size = crew_sum(size);
    return residual <= bound * bound * size;
}

/* Balancing usually helps the eigenvalues, but stretching the vectors back can magnify their errors without
 * limit (Watkins, A case where balancing is harmful, ETNA 23, 2006). If it has, we start again without. */
FN int solve(const stack *s, index64 start, int n, real largest, crew_memory *m, scaling *scale) {
    ROLLED for (window lines = m->coupled;; lines.high = 0) {
        crew_sync();
        ROLLED for (int i = 0; i < n; i++) SHARE(int, j, 0, n) m->form.t[i][j] =
            read_entry(s, start, m->order[i], m->order[j]);
        bool stretched = balance(n, lines, PITCH, (scalar *)m->form.t, m->stretch);
        *scale = scale_to_unit(n, &m->form);
        int info = schur_form(n, &m->form);
        crew_sync();
        SHARE(int, j, 0, n) m->values[j] = m->form.t[j][j];
        if (!WITH_VECTORS || info) return info;
        schur_to_eigenvectors(n, &m->form, m->last);
        restore_eigenvectors(n, m);
        if (!stretched || is_accurate(s, start, n, m, unit_scaling(largest), *scale)) return info;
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
    crew_sync();
    SHARE(int, j, 0, n) store_eigenpair(r, member, m->values, j, scale, m->form.t[j], info != 0);
    if (crew_rank() == 0) store_info(r, member, info);
}
