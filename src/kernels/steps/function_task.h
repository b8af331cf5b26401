/* STEP_FUNCTION, for a crew: from eigenvalues to the weights of V diag(f(w)) V^H. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/steps/spectral_step.h"
#include "kernels/warp/crew.h"
#include "math/scalar/scaling.h"

enum { FUNCTION_VALUES, FUNCTION_VECTORS, FUNCTION_SIZE };

/* A function, as it applies to one matrix. */
typedef struct applied_function {
    spectral_function f;
    double p;
    real floor;  /* eigenvalues are raised to this */
    real lowest; /* but those below this are outside the domain */
    bool has_pole;
} applied_function;

/* A caller's floor raises everything. Without one, only rounding errors are taken for zeros, and a whole
 * power needs no more than that, and that only to find its poles. */
FN applied_function function_for(const record *r, real least, real most) {
    const function_parameters *asked = &r->parameter.spectral.function;
    const double p = asked->p, atol = asked->atol, rtol = asked->rtol;
    applied_function a = {(spectral_function)asked->f, p, -infinity(), -infinity(), false};
    if (a.f == FUNCTION_EXP) return a;
    const real given = (real)(atol + rtol * greater(most, 0));
    a.has_pole = a.f == FUNCTION_LOG || (a.f == FUNCTION_POWER && p < 0);
    if (given > 0)
        a.floor = given;
    else if (a.f != FUNCTION_POWER || p != floor(p))
        a.floor = 0, a.lowest = -root(EPS) * greater(most, -least);
    return a;
}

FN bool is_outside_domain(const applied_function *a, real w, real largest) {
    const real x = greater(w, a->floor);
    return w < a->lowest || (a->has_pole && x <= 0 && x >= -root(EPS) * largest);
}

/* With `shrinks` it is f(w) / HEADROOM, by way of the root of |f(w)|, which overflows much later. */
FN real function_at(const applied_function *a, real w, bool shrinks) {
    const double x = greater(w, a->floor), share = shrinks ? 0.5 : 1;
    if (a->f == FUNCTION_SQRT) return (real)sqrt(x);
    if (a->f == FUNCTION_LOG) return (real)log(x);
    const double y = a->f == FUNCTION_EXP ? exp(share * x) : pow(fabs(x), share * a->p);
    const bool is_negative = a->f == FUNCTION_POWER && x < 0 && floor(a->p / 2) != a->p / 2;
    return signed_like((real)(shrinks ? y / HEADROOM * y : y), is_negative ? -1 : 1);
}

/* No entry of V diag(w) V^H is larger than the largest on the diagonal of V diag(|w|) V^H. */
FN real bound_on_entries(const record *r, index64 member) {
    const strided v = strided_member(r, FUNCTION_VECTORS, member);
    real bound = 0;
    SHARE(index64, i, 0, v.rows) {
        real sum = 0;
        for (index64 j = 0; j < v.cols; j++)
            sum += abs2(*element(v, i, j)) * magnitude(*real_entry(r, FUNCTION_VALUES, member, j));
        bound = greater(is_nan(sum) ? infinity() : sum, bound);
    }
    return crew_max(bound) * (1 + 4 * EPS * (real)v.cols);
}

/* A positive status counts the eigenvalues outside the domain. A failure makes V NaN, and so the result. */
FN void apply_function(const record *r, index64 member) {
    const index64 n = r->operand[FUNCTION_VALUES].rows;
    const real first = *real_entry(r, FUNCTION_VALUES, member, 0),
               last = *real_entry(r, FUNCTION_VALUES, member, n - 1);
    const real largest = greater(magnitude(first), magnitude(last));
    const applied_function a = function_for(r, lesser(first, last), greater(first, last));
    int info = *info_of(r, member);
    const bool came_failed = info != INFO_FINE; /* and so with NaN in V */
    real outside = 0, top = 0;
    SHARE(index64, j, 0, n) {
        const real w = *real_entry(r, FUNCTION_VALUES, member, j);
        outside += is_outside_domain(&a, w, largest) ? 1 : 0;
        if (a.f == FUNCTION_EXP || a.f == FUNCTION_POWER)
            top = greater(magnitude(function_at(&a, w, false)), top);
    }
    crew_sync();
    outside = crew_sum(outside);
    if (!info) info = is_infinite(largest) ? INFO_OVERFLOW : (int)outside;

    const bool shrinks = is_infinite(2 * crew_max(top));
    SHARE(index64, j, 0, n) {
        real *w = real_entry(r, FUNCTION_VALUES, member, j);
        *w = function_at(&a, *w, shrinks);
    }
    crew_sync();
    if (!info && shrinks && is_infinite(bound_on_entries(r, member) * HEADROOM)) info = INFO_OVERFLOW;
    crew_sync();
    const strided v = strided_member(r, FUNCTION_VECTORS, member);
    for (index64 i = 0; info && !came_failed && i < v.rows; i++)
        SHARE(index64, j, 0, v.cols) *element(v, i, j) = not_a_scalar();
    if (crew_rank() != 0) return;
    *info_of(r, member) = info;
    if (r->operand[FUNCTION_SIZE].data) *real_entry(r, FUNCTION_SIZE, member, 0) = shrinks ? HEADROOM : 1;
}
