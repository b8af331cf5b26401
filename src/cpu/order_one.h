/* OP_EIGH and OP_EIG of 1 x 1 matrices, each of which is its own eigenvalue. */
#pragma once
#include "core/form.h"
#include "cpu/members.h"

static void order_one_members(const record *r, int64_t first, int64_t end, void *scratch) {
    enum { A, VALUES, VECTORS };
    (void)scratch;
    const stack *s = r->operand;
    const int parts_given = is_complex(s[A].dtype) ? 2 : 1, parts = r->op == OP_EIG ? 2 : 1;
    for (index64 at[3]; first < end; first++) {
        member_offsets(r, first, 3, at);
        const real *a = (const real *)s[A].data + at[A] * parts_given;
        const real value[] = {a[0] + 0, parts == 2 && parts_given == 2 ? a[1] + 0 : 0};
        const bool is_finite = poisoned(0, make_scalar(value[0], value[1])) == 0;
        EACH(k, s[VALUES].data ? parts : 0)
            ((real *)s[VALUES].data)[at[VALUES] * parts + k] = is_finite ? value[k] : not_a_number();
        if (s[VECTORS].data)
            ((scalar *)s[VECTORS].data)[at[VECTORS]] = is_finite ? constant(1) : not_a_scalar();
        store_info(r, first, is_finite ? INFO_FINE : INFO_NOT_FINITE);
    }
}

static job plan_order_one(const record *r) { return (job){r->count, 64, 5, 0, order_one_members}; }
