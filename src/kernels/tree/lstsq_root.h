/* The end of a fit by a tree of QRs (see tree.h): the rank, and x = R^-1 c if that is full, or else V S^+ U^H
 * c. The items are members. Each has ROWS threads, at least one for each unknown. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/steps/rank_rule.h"
#include "kernels/tree/tree.h"
#include "kernels/warp/stored_fit.h"
#include "math/scalar/divisor.h"
#include "math/warp/among.h"

enum {
    CREW = ROWS,
    BLOCK = GREATER(CREW, 2 * WARP),
    BLOCK_ITEMS = BLOCK / CREW,
    RESIDENT_BLOCKS = 1024 / BLOCK / COMPONENTS
};

typedef struct crew_memory {
    scalar substituted[CREW], along[CREW];
    real dropped[CREW];
    bool denials[BLOCK / WARP];
} crew_memory;

typedef struct block_memory {
    crew_memory crew[BLOCK_ITEMS];
} block_memory;

typedef struct reduced_fit {
    strided system, u, vh;
    const real *values;
    int n, own; /* the thread's unknown; spare threads repeat the last */
    int rank;   /* -1 if the matrix has failed */
} reduced_fit;

FN real power_of(const reduced_fit *f, index64 j) { return re(*element(f->system, f->n + 1, j)); }

/* z above / below, for powers of two whose ratio need not be in range. */
FN scalar times_ratio(scalar z, real above, real below) {
    const real over = inverse_power(below);
    return (above >= 1) == (over >= 1) ? scaled(scaled(z, above), over) : scaled(z, above * over);
}

FN int count_above(const real *s, int n, double rtol) {
    const real least = (real)(rtol * s[0]);
    int count = 0;
    UNROLL_BY_4 for (int j = 0; j < n; j++) count += s[j] > least;
    return count;
}

FN int find_rank(const rank_parameters *rule, const real *s, int n) {
    const int as_given = count_above(s, n, rule->rtol);
    if (!VARIANT || as_given == n) return as_given;
    return (int)rank_from_counts(n, as_given, count_above(s + n, n, rule->unit_rtol),
                                 count_above(s, n, rule->rtol * RESOLVED_SHARE));
}

/* These two give the thread's unknown, for column j of the system. */
FN scalar substitute_back(const reduced_fit *f, index64 j, crew_memory *m) {
    const divisor diagonal = make_divisor(*element(f->system, f->own, f->own));
    scalar rest = *element(f->system, f->own, j);
    UNROLL_BY_4 for (int k = f->n - 1; k >= 0; k--) {
        const scalar entry = *element(f->system, f->own, k);
        if (rank_among(CREW) == k) m->substituted[k] = divided(rest, diagonal);
        sync_among(CREW);
        rest = sub_product(rest, entry, m->substituted[k]);
    }
    return times_ratio(m->substituted[f->own], power_of(f, j), power_of(f, f->own));
}

FN scalar solve_truncated(const reduced_fit *f, index64 j, crew_memory *m, bool is_needed, real *dropped) {
    const real size = power_below(f->values[0]);
    const int n = is_needed ? f->n : 0; /* at full rank there are no vectors */
    scalar along = constant(0), x = constant(0);
    UNROLL_BY_4 for (int k = 0; k < n; k++) along =
        add_product(along, conjugate(*element(f->u, k, f->own)), *element(f->system, k, j));
    m->dropped[rank_among(CREW)] = abs2(along);
    m->along[rank_among(CREW)] =
        divided(along, make_divisor(from_real(f->values[f->own] * inverse_power(size))));
    sync_among(CREW);
    UNROLL_BY_4 for (int k = 0; k < LESSER(f->rank, n); k++) x =
        add_product(x, conjugate(*element(f->vh, k, f->own)), m->along[k]);
    for (int k = GREATER(f->rank, 0); k < n; k++) *dropped += m->dropped[k];
    return times_ratio(x, power_of(f, j), size);
}

/* Also a barrier. */
FN bool holds_for_all(bool truth, crew_memory *m) {
    bool is_denied = group_max(!truth, LESSER((int)CREW, (int)WARP));
    if (CREW > WARP && warp_lane() == 0) m->denials[thread_index() / WARP] = is_denied;
    sync_among(CREW);
    if (CREW <= WARP) return !is_denied;
    EACH(warp, CREW / WARP) is_denied |= m->denials[warp];
    block_sync();
    return !is_denied;
}

/* Returns the status of that right-hand side. */
FN int solve_side(const record *r, index64 member, const reduced_fit *f, index64 side, bool stores,
                  crew_memory *m) {
    const index64 j = f->n + side;
    const real power = power_of(f, j);
    real residual = abs2(*element(f->system, f->n, j));
    scalar x = substitute_back(f, j, m);
    const bool substitutes =
        holds_for_all(f->rank == f->n && re(*element(f->system, f->own, f->own)) != 0, m);
    if (warp_ballot(!substitutes)) {
        const scalar truncated = solve_truncated(f, j, m, !substitutes, &residual);
        if (!substitutes) x = truncated;
    }
    const bool fits = is_finite_scalar(as_stored(x));
    const bool is_fine = holds_for_all(fits && f->rank >= 0 && !is_infinite(power), m);
    const stored_matrix solutions = stored_member(r, X, member),
                        residuals = stored_member(r, RESIDUALS, member);
    if (stores && solutions.data) put(solutions, f->own, side, is_fine ? x : not_a_scalar());
    if (stores && residuals.data && f->own == 0)
        *stored_at(residuals, side, 0) = (stored)(is_fine ? residual * power * power : not_a_number());
    return is_fine ? INFO_FINE : is_infinite(power) ? INFO_NOT_FINITE : INFO_OVERFLOW;
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    const index64 item = block * BLOCK_ITEMS + thread_index() / CREW, member = LESSER(item, r->count - 1);
    reduced_fit f;
    f.system = strided_member(r, ROOT_SYSTEM, member), f.u = f.vh = strided_member(r, ROOT_VECTORS, member);
    f.n = (int)f.u.rows, f.own = LESSER(rank_among(CREW), f.n - 1);
    f.vh.data = element(f.u, 0, f.n), f.values = real_entry(r, ROOT_VALUES, member, 0);
    const bool stores = item < r->count && rank_among(CREW) < f.n;
    const int of_matrix = is_infinite(f.values[0]) ? INFO_NOT_FINITE : *info_of(r, member);
    f.rank = of_matrix ? -1 : find_rank(&r->parameter.rank, f.values, f.n);

    int info = of_matrix;
    ROLLED for (index64 side = 0; side < f.system.cols - f.n; side++) {
        const int of_side = solve_side(r, member, &f, side, stores, &memory->crew[thread_index() / CREW]);
        if (of_side && !of_matrix && info != INFO_NOT_FINITE) info = of_side;
    }
    sync_among(CREW); /* all have read the status */
    const bool has_rank = info == INFO_FINE || info == INFO_OVERFLOW;
    const stored_matrix values = stored_member(r, VALUES, member);
    if (stores && values.data)
        *stored_at(values, f.own, 0) = (stored)(has_rank ? f.values[f.own] : not_a_number());
    if (stores && f.own == 0) store_rank(r, member, has_rank ? f.rank : -1), store_info(r, member, info);
}
