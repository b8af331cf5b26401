/* OP_FIT_COLUMNS: the end of lstsq, from the factors of a matrix whose shorter side is ROWS. A thread
 * takes a column of b through the steps of solve_at_rank() in ops/least_squares. The items are columns. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/split_off.h"
#include "kernels/steps/fit_operands.h"
#include "kernels/steps/stored_matrix.h"
#include "math/scalar/divisor.h"
#include "math/warp/simt.h"

enum {
    ORDER = ROWS,
    BLOCK = 128,
    BLOCK_ITEMS = BLOCK,
    RESIDENT_BLOCKS = sizeof(scalar) * ORDER > 128 ? 3 : 4
};

/* Each thread's vector c, whose entries are BLOCK apart. */
typedef struct block_memory {
    scalar vectors[ORDER][BLOCK];
} block_memory;

typedef struct column {
    stored_matrix b, x;
    index64 j;
    scalar *c;
} column;

FN scalar *entry_of_c(const column *own, int k) { return own->c + k * BLOCK; }

/* c = basis^H b, or else basis^H c. */
FN void project(const column *own, strided basis, bool takes_b) {
    scalar sum[ORDER];
    EACH(k, ORDER) sum[k] = constant(0);
    ROLLED for (int i = 0; i < basis.rows; i++) {
        const scalar entry = takes_b ? fetch(own->b, i, own->j) : *entry_of_c(own, i);
        EACH(k, ORDER) sum[k] = add_product(sum[k], conjugate(*element(basis, i, k)), entry);
    }
    EACH(k, ORDER) *entry_of_c(own, k) = sum[k];
}

/* |b - Q c|^2 */
FN real square_outside(const column *own, strided q) {
    scalar c[ORDER];
    real square = 0;
    EACH(k, ORDER) c[k] = *entry_of_c(own, k);
    ROLLED for (int i = 0; i < q.rows; i++) {
        scalar rest = fetch(own->b, i, own->j);
        EACH(k, ORDER) rest = sub_product(rest, *element(q, i, k), c[k]);
        square += abs2(rest);
    }
    return square;
}

FN bool can_substitute(strided triangle, real last_divisor) {
    bool is_regular = triangle.data && last_divisor < infinity();
    ROLLED for (int k = 0; is_regular && k < ORDER; k++) is_regular =
        rough_size(*element(triangle, k, k)) != 0;
    return is_regular;
}

/* c = S^+ c. It gives the square of what is dropped, whose divisors are infinite. */
FN real divide_by_values(const column *own, const record *r, index64 member) {
    real dropped = 0;
    ROLLED for (int k = 0; k < ORDER; k++) {
        const real value = *real_entry(r, COLUMNS_DIVISORS, member, k);
        const scalar c = *entry_of_c(own, k);
        dropped += is_infinite(value) ? abs2(c) : 0;
        *entry_of_c(own, k) = make_scalar(re(c) / value, im(c) / value);
    }
    return dropped;
}

/* The next two store x. They give NaN if it is not finite as it is stored, and otherwise 0. */

/* x = R^-1 c. Near overflow it first makes room for what cancels on the way. */
FN real substitute_back(const column *own, strided triangle) {
    const real room = NUMBER_BYTES == 4 ? (real)0x1p32 : (real)0x1p64;
    real largest = 0, poison = 0;
    EACH(k, ORDER) largest = greater(largest, rough_size(*entry_of_c(own, k)));
    const real growth = largest * room < infinity() ? 1 : room;
    ROLLED for (int i = ORDER - 1; i >= 0; i--) {
        scalar rest = scaled(*entry_of_c(own, i), inverse_power(growth));
        for (int k = i + 1; k < ORDER; k++)
            rest = sub_product(rest, *element(triangle, i, k), *entry_of_c(own, k));
        const scalar x =
            scaled(*entry_of_c(own, i) = divided(rest, make_divisor(*element(triangle, i, i))), growth);
        put(own->x, i, own->j, x), poison = poisoned(poison, as_stored(x));
    }
    return poison;
}

/* x = V c */
FN real combine(const column *own, strided vectors) {
    real poison = 0;
    ROLLED for (int i = 0; i < own->x.rows; i++) {
        scalar x = constant(0);
        EACH(k, ORDER) x = add_product(x, conjugate(*element(vectors, k, ORDER + i)), *entry_of_c(own, k));
        put(own->x, i, own->j, x), poison = poisoned(poison, as_stored(x));
    }
    return poison;
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    index64 member = block * BLOCK + thread_index();
    const index64 j = split_off(&member, r->operand[COLUMNS_B].cols);
    if (member >= r->count) return;
    const strided q = strided_member(r, COLUMNS_Q, member), triangle = strided_member(r, COLUMNS_R, member),
                  vectors = required_member(r, COLUMNS_VECTORS, member);
    const column own = {stored_member(r, COLUMNS_B, member), stored_member(r, COLUMNS_X, member), j,
                        &memory->vectors[0][thread_index()]};
    const stored_matrix residuals = stored_member(r, COLUMNS_RESIDUALS, member);

    project(&own, q.data ? q : vectors, true);
    real residual = residuals.data && own.b.rows > ORDER ? square_outside(&own, q) : 0, poison = 0;
    if (can_substitute(triangle, *real_entry(r, COLUMNS_DIVISORS, member, ORDER - 1))) {
        poison = substitute_back(&own, triangle);
    } else {
        if (q.data) project(&own, vectors, false);
        residual += divide_by_values(&own, r, member);
        poison = combine(&own, vectors);
    }
    if (residuals.data) *stored_at(residuals, j, 0) = (stored)(residual + poison);
    if (!is_nan(poison)) return;
    ROLLED for (index64 i = 0; i < own.x.rows; i++) put(own.x, i, j, not_a_scalar());
    if (*info_of(r, member) == INFO_FINE) *info_of(r, member) = INFO_OVERFLOW;
}
