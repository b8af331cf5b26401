/* From A = U S V^H to the nearest U D V^H of determinant 1, by a crew.
 *
 * D = diag(exp(i t_j)) maximises sum s_j cos t_j, given that the angles add up to that of 1 / det(U V^H). For
 * a real matrix the least singular value takes all of it. For a complex one s_j sin t_j is the same for every
 * j, and only the last angle may pass a right angle. The sum is concave in that one, so bisection finds it.
 */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/warp/crew.h"

enum { ROTATION_VALUES, ROTATION_SIGN, ROTATION_VH };

/* The angle t_j at which s_j sin t_j = pull. */
FN real angle_at(const record *r, index64 member, index64 j, double pull) {
    return pull > 0 ? (real)asin(pull / *real_entry(r, ROTATION_VALUES, member, j)) : 0;
}

FN real other_angles(const record *r, index64 member, double pull) {
    real sum = 0;
    SHARE(index64, j, 0, r->operand[ROTATION_VALUES].rows - 1) sum += angle_at(r, member, j, pull);
    return crew_sum(sum);
}

FN void turn_row(strided vh, index64 j, scalar factor) {
    SHARE(index64, i, 0, vh.cols) *element(vh, j, i) = mul(*element(vh, j, i), factor);
}

FN void turn_to_rotation(const record *r, index64 member) {
    strided vh = strided_member(r, ROTATION_VH, member);
    scalar sign = *entry_of(r, ROTATION_SIGN, member, 0, 0);
    index64 last = vh.rows - 1;
    if (!IS_COMPLEX) {
        turn_row(vh, last, sign);
        return;
    }
    double total = atan2((double)magnitude(im(sign)), (double)re(sign)), way = im(sign) > 0 ? -1 : 1;
    double least = *real_entry(r, ROTATION_VALUES, member, last), low = 0, width = total;
    ROLLED for (int bit = 0; bit < 7 * NUMBER_BYTES; bit++) {
        width /= 2;
        if (low + width + other_angles(r, member, least * sin(low + width)) < total) low += width;
    }
    double pull = least * sin(low), rest = total - other_angles(r, member, pull);
    ROLLED for (index64 j = 0; j <= last; j++) {
        double angle = way * (j == last ? rest : angle_at(r, member, j, pull));
        turn_row(vh, j, make_scalar((real)cos(angle), (real)sin(angle)));
    }
}
