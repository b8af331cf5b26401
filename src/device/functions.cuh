/* Each function gives its matrix's status: 0 fine, k > 0 failed at step k, -1 NaN or infinity in the input,
 * -2 a result that overflows. The results of a failure are NaN.
 *
 * An operand is a pointer, or an array of one or two dimensions, in row-major order. Its entries are float,
 * double, or a class like std::complex. Inputs are not modified, an output may be an input, and one that is
 * not wanted may be nullptr. */
#pragma once
#include "device/arrays.cuh"

namespace reams {

/* A = V diag(w) V^H from A's lower triangle. w is real and ascends, and V has an eigenvector in each column.
 */
template <int n, class Matrix, class Values, class Vectors>
FN int eigh(const Matrix &a, Values &&w, Vectors &&v) {
    using Entry = detail::entry_of<Matrix>;
    detail::operand<Entry, n, n> matrix;
    detail::operand<detail::real_of<Entry>, n> values;
    detail::workspace<Entry, LANE_EIGH_WORK(n)> work;
    matrix.load(a);
    int status =
        detail::lane_eigh(n, false, detail::is_wanted<Vectors>, matrix.entries, values.entries, work);
    values.store(w), matrix.store(v);
    return status;
}

/* A = U diag(s) V^H for an m x n matrix. With k = min(m, n), u is m x k, s descends, and vh is k x n. */
template <int m, int n = m, class Matrix, class Left, class Values, class Right>
FN int svd(const Matrix &a, Left &&u, Values &&s, Right &&vh) {
    using Entry = detail::entry_of<Matrix>;
    constexpr int k = LESSER(m, n), longer = GREATER(m, n),
                  width = detail::is_wanted<Left> || detail::is_wanted<Right> ? k : 0;
    detail::operand<Entry, m, n> matrix;
    detail::operand<Entry, longer, k> left;
    detail::operand<Entry, k, k> right;
    detail::operand<detail::real_of<Entry>, k> values;
    /* NVRTC 12.6 crashes on sums of local constants here. */
    detail::workspace<Entry, LANE_SVD_WORK(GREATER(m, n), LESSER(m, n), LESSER(m, n))> work;
    matrix.load(a);
    if constexpr (m >= n) left = matrix;
    if constexpr (m < n) left = matrix.transposed(); /* A^T = X S Y^H makes A = (Y^H)^T S X^T */
    int status = detail::lane_svd(longer, k, width, m < n, left.entries, left.entries, values.entries,
                                  right.entries, work);
    values.store(s);
    if constexpr (width && m >= n) left.store(u), right.store(vh);
    if constexpr (width && m < n) right.transposed().store(u), left.transposed().store(vh);
    return status;
}

/* A = U P, where U is orthogonal or unitary, and P is Hermitian and positive semidefinite. */
template <int n, class Matrix, class Left, class Stretch>
FN int polar(const Matrix &a, Left &&u, Stretch &&p) {
    using Entry = detail::entry_of<Matrix>;
    detail::operand<Entry, n, n> matrix, stretch;
    detail::workspace<Entry, LANE_POLAR_WORK(n)> work;
    matrix.load(a);
    int status = detail::lane_polar(n, false, matrix.entries,
                                    detail::is_wanted<Stretch> ? stretch.entries : nullptr, work);
    matrix.store(u), stretch.store(p);
    return status;
}

/* The orthogonal matrix of determinant +1 that is nearest to a real A. */
template <int n, class Matrix, class Result> FN int nearest_rotation(const Matrix &a, Result &&rotation) {
    using Entry = detail::entry_of<Matrix>;
    static_assert(sizeof(Entry) == sizeof(detail::real_of<Entry>),
                  "reams: nearest_rotation needs a real matrix");
    detail::operand<Entry, n, n> matrix;
    detail::workspace<Entry, LANE_POLAR_WORK(n)> work;
    matrix.load(a);
    int status = detail::lane_polar(n, true, matrix.entries, nullptr, work);
    matrix.store(rotation);
    return status;
}

/* A = Q R for an m x n matrix, with LAPACK's signs. With k = min(m, n), q is m x k and r is k x n. */
template <int m, int n = m, class Matrix, class Basis, class Result>
FN int qr(const Matrix &a, Basis &&q, Result &&r) {
    using Entry = detail::entry_of<Matrix>;
    constexpr int k = LESSER(m, n);
    detail::operand<Entry, m, n> matrix;
    detail::operand<Entry, m, k> basis;
    detail::operand<Entry, k, n> triangle;
    detail::workspace<Entry, LANE_QR_WORK(n)> work;
    matrix.load(a);
    int status =
        detail::lane_qr(m, n, k, matrix.entries, detail::is_wanted<Basis> ? basis.entries : nullptr, work);
    EACH(i, k * n) triangle.entries[i] = matrix.entries[i];
    basis.store(q), triangle.store(r);
    return status;
}

/* A = L L^H from A's lower triangle. The status k says that the leading minor of order k is not positive. */
template <int n, class Matrix, class Result> FN int cholesky(const Matrix &a, Result &&l) {
    using Entry = detail::entry_of<Matrix>;
    detail::operand<Entry, n, n> matrix;
    detail::workspace<Entry, LANE_CHOLESKY_WORK(n)> work;
    matrix.load(a);
    int status = detail::lane_cholesky(n, matrix.entries, work);
    matrix.store(l);
    return status;
}

/* A x = b, where b and x are n x k, by LU with partial pivoting. A positive status is the number of a zero
 * pivot. */
template <int n, int k = 1, class Matrix, class Sides, class Result>
FN int solve(const Matrix &a, const Sides &b, Result &&x) {
    using Entry = detail::entry_of<Matrix>;
    detail::operand<Entry, n, n> matrix;
    detail::operand<Entry, n, k> sides;
    matrix.load(a), sides.load(b);
    int status = detail::lane_solve(n, k, matrix.entries, sides.entries);
    sides.store(x);
    return status;
}

template <int n, class Matrix, class Result> FN int inv(const Matrix &a, Result &&inverse) {
    detail::operand<detail::entry_of<Matrix>, n, n> matrix, result;
    matrix.load(a);
    int status = detail::lane_inverse(n, matrix.entries, result.entries);
    result.store(inverse);
    return status;
}

/* `value` points to one entry. A singular matrix is no failure, and has determinant 0. */
template <int n, class Matrix, class Result> FN int det(const Matrix &a, Result &&value) {
    using Entry = detail::entry_of<Matrix>;
    detail::operand<Entry, n, n> matrix;
    detail::operand<Entry, 1> result;
    typename detail::math_of<Entry>::determinant parts;
    matrix.load(a);
    int status = detail::lane_determinant(n, matrix.entries, &parts);
    result.entries[0] = detail::determinant_value(parts);
    result.store(value);
    return status;
}

} // namespace reams
