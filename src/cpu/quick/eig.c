/* eig with a matrix in each lane, for one complex type and instruction set. A real matrix is finished as a
 * complex one, and its results are then made exactly real or conjugate. LAPACK gets the members for which
 * this is not sound: those of extreme size, with an eigenvalue that a permutation would isolate, with no
 * clear conjugates, or that miss the bound. The build defines DTYPE, LANE_BYTES and PLANNER. */
#include "cpu/quick/francis.h"
#include "cpu/quick/soundness.h"
#include "cpu/runtime/job.h"
#include "kernels/lane/group.h"
#include "math/scalar/divisor.h"
#include "math/scalar/phase.h"

#define BY_LAPACK PLANNER_OF(lapack, DTYPE, _eig)
job_planner PLANNER, BY_LAPACK;

enum { MATRIX, VALUES, VECTORS };

typedef struct eig_lanes {
    schur_lanes form;
    bool is_real;
    scalar *room, *a, *w, *x;
    real *stretch;
} eig_lanes;

/* In scalars: the room, A, T, Z and three vectors. */
#define EIG_WORK(n) (((n) + 1) * ((n) + 1) + 3 * (n) * (n) + 4 * (n))

/* ---- Before ---- */

typedef struct line_sizes {
    real row, column;
} line_sizes;

/* Off the diagonal. */
FN line_sizes sizes_of_lines(schur_lanes m, int i) {
    line_sizes s = {splat(0), splat(0)};
    EACH(j, m.n)
        if (j != i) s.row += pivot_size(t_row(m, i)[j]), s.column += pivot_size(t_row(m, j)[i]);
    return s;
}

static mask load_general(const lane_group *g, const eig_lanes *e) {
    const int n = e->form.n;
    mask is_sound = everywhere(true);
    lane_load(g, MATRIX, n, n, e->is_real ? 1 : 2, (real *)e->a);
    EACH(i, n)
        EACH(j, n) t_row(e->form, i)[j] = e->is_real ? from_real(((real *)e->a)[i * n + j]) : e->a[i * n + j];
    EACH(i, n) {
        const line_sizes s = sizes_of_lines(e->form, i);
        is_sound &= is_moderate(s.row) & is_moderate(s.column) &
                    is_moderate(s.row + pivot_size(t_row(e->form, i)[i]));
    }
    return is_sound;
}

/* T <- D^-1 T D for powers of two, so that each row is about as large as its column. As in LAPACK, counting
 * the diagonal stops this where it would gain nothing. */
static void balance(const eig_lanes *e, mask is_sound) {
    enum { MOST_SWEEPS = 64 };
    const schur_lanes m = e->form;
    EACH(i, m.n) e->stretch[i] = splat(1);
    for (int sweep = 0, has_changed = true; has_changed && sweep < MOST_SWEEPS; sweep++) {
        has_changed = false;
        EACH(i, m.n) {
            const line_sizes s = sizes_of_lines(m, i);
            const real diagonal = pivot_size(t_row(m, i)[i]), row = s.row + diagonal,
                       column = s.column + diagonal;
            real up = power_below(root(2 * row) / root(column));
            const mask gains =
                is_sound & (column * up + row * inverse_power(up) < (number)0.95 * (column + row));
            if (!any(gains)) continue;
            up = choose_real(gains, up, splat(1)), e->stretch[i] *= up, has_changed = true;
            EACH(j, m.n)
                if (j != i)
                    t_row(m, i)[j] = scaled(t_row(m, i)[j], inverse_power(up)),
                             t_row(m, j)[i] = scaled(t_row(m, j)[i], up);
        }
    }
}

/* Brings the largest part to about 1, and gives the power of two that it divided by. */
static real scale_to_unit(int rows, int cols, int pitch, real *a) {
    real largest = splat(0);
    EACH(i, rows)
        EACH(j, cols) largest = greater(magnitude(a[i * pitch + j]), largest);
    const real size = power_below(largest), unit = inverse_power(size);
    EACH(i, rows)
        EACH(j, cols) a[i * pitch + j] *= unit;
    return size;
}

/* ---- After ---- */

static void restore_vector(const eig_lanes *e, scalar *v) {
    const int n = e->form.n;
    real square = splat(0);
    EACH(i, n) v[i] = scaled(v[i], e->stretch[i]);
    scale_to_unit(1, 2 * n, 0, (real *)v);
    EACH(i, n) square += abs2(v[i]);
    const real over = inverse_root(square);
    EACH(i, n) v[i] = scaled(v[i], over);
    fix_phase(n, v, everywhere(false));
}

/* Which eigenvalue is the conjugate of w[j]: j itself, if that is real. It must be so by a wide margin. */
FN integer find_conjugate(int n, const scalar *w, int j, mask *is_sound) {
    real nearest = infinity(), next = infinity();
    integer found = splat_integer(j);
    EACH(k, n) {
        const real distance = rough_size(sub(w[k], conjugate(w[j])));
        found = choose_integer(distance < nearest, splat_integer(k), found);
        next = lesser(greater(distance, nearest), next), nearest = lesser(distance, nearest);
    }
    *is_sound &= next > 256 * nearest + 64 * EPS;
    return found;
}

static mask pair_conjugates(const eig_lanes *e) {
    const schur_lanes m = e->form;
    integer *partner = (integer *)e->x;
    mask is_sound = everywhere(true);
    EACH(j, m.n) partner[j] = find_conjugate(m.n, e->w, j, &is_sound);
    EACH(j, m.n)
        EACH(k, j + 1) {
            const mask is_pair = partner[j] == k;
            const real flip = splat(j == k ? 0 : -1);
            is_sound &= is_pair == (partner[k] == j);
            if (!any(is_pair)) continue;
            e->w[j] = choose(is_pair, make_scalar(re(e->w[k]), flip * im(e->w[k])), e->w[j]);
            for (int i = 0; m.z && i < m.n; i++) {
                const scalar x = z_column(m, k)[i];
                z_column(m, j)[i] = choose(is_pair, make_scalar(re(x), flip * im(x)), z_column(m, j)[i]);
            }
        }
    return is_sound;
}

/* As meets_eig_bound() in math/scalar/eigenvector.h. The vectors must still be of unit length. */
static mask meets_bound(const eig_lanes *e) {
    const int n = e->form.n;
    const number bound = 5 * (number)GREATER(n, 8) * EPS;
    const int parts = e->is_real ? 1 : 2;
    real *a = (real *)e->a, size = splat(0), residual = splat(0);
    const real unit = inverse_power(scale_to_unit(1, n * n * parts, 0, a));
    mask is_sound = everywhere(true);
    EACH(x, n * n * parts) size += a[x] * a[x];
    EACH(j, n) {
        const scalar *v = z_column(e->form, j), value = scaled(e->w[j], -unit);
        real square = splat(0);
        e->is_real ? multiply_vector(n, n, a, 1, n, 1, v, e->x)
                   : multiply_complex_vector(n, n, e->a, n, 1, v, e->x);
        EACH(i, n) residual += abs2(add_product(e->x[i], value, v[i])), square += abs2(v[i]);
        is_sound &= magnitude(square - 1) < bound;
    }
    return is_sound & (residual <= bound * bound * size);
}

/* How many eigenvalues come before w[k]: by real part, then by imaginary part. */
FN integer place_of(int n, const scalar *w, int k) {
    integer place = splat_integer(0);
    EACH(j, n) {
        const mask wins_tie = j < k ? im(w[j]) <= im(w[k]) : im(w[j]) < im(w[k]);
        place -= (re(w[j]) < re(w[k])) | ((re(w[j]) == re(w[k])) & wins_tie);
    }
    return place;
}

/* Into x, and the columns of A. */
static void sort_eigenpairs(const eig_lanes *e) {
    const schur_lanes m = e->form;
    EACH(k, m.n) {
        const integer place = place_of(m.n, e->w, k);
        EACH(j, m.n) {
            const mask belongs = place == j;
            if (!any(belongs)) continue;
            e->x[j] = choose(belongs, e->w[k], e->x[j]);
            for (int i = 0; m.z && i < m.n; i++)
                e->a[i * m.n + j] = choose(belongs, plain_zero(z_column(m, k)[i]), e->a[i * m.n + j]);
        }
    }
}

/* ---- A group ---- */

static mask find_eigenpairs(const eig_lanes *e, mask is_sound) {
    const schur_lanes m = e->form;
    balance(e, is_sound);
    const real size = scale_to_unit(m.n, 2 * m.n, 2 * (m.n + 1), (real *)m.t);
    e->is_real ? reduce_to_real_schur(m, is_sound, (real *)e->room) : reduce_to_hessenberg(m);
    is_sound = iterate_to_triangle(m, is_sound);
    EACH(j, m.n) e->w[j] = t_row(m, j)[j];
    if (m.z) schur_to_vectors(m, e->x, e->room);
    for (int j = 0; m.z && j < m.n; j++) restore_vector(e, z_column(m, j));
    if (e->is_real) is_sound &= pair_conjugates(e);
    EACH(j, m.n) e->w[j] = plain_zero(scaled(e->w[j], size));
    if (m.z) is_sound &= meets_bound(e);
    return sort_eigenpairs(e), is_sound;
}

static void store_eigenpairs(const lane_group *g, const eig_lanes *e) {
    const int n = e->form.n;
    if (g->r->operand[VALUES].data) store_matrix(g, VALUES, n, 1, e->x);
    if (e->form.z) store_matrix(g, VECTORS, n, n, e->a);
    store_lane_info(g, splat_integer(INFO_FINE));
}

static void run_groups(const record *r, int64_t first, int64_t end, void *scratch) {
    const int n = (int)r->operand[MATRIX].rows;
    scalar *a = (scalar *)scratch + (n + 1) * (n + 1), *t = a + n * n, *z = t + n * (n + 1), *w = z + n * n;
    const eig_lanes e = {{n, t, r->operand[VECTORS].data ? z : NULL},
                         r->operand[MATRIX].dtype != DTYPE,
                         scratch,
                         a,
                         w,
                         w + n,
                         (real *)(w + 2 * n)};
    for (; first < end; first += LANES) {
        const lane_group g = {r, first, (int)LESSER(end - first, LANES), scratch};
        mask is_sound = load_general(&g, &e);
        if (any(is_sound)) is_sound = find_eigenpairs(&e, is_sound), store_eigenpairs(&g, &e);
        EACH(lane, g.count)
            if (!is_sound[lane]) BY_LAPACK(r).run(r, first + lane, first + lane + 1, scratch);
    }
}

job PLANNER(const record *r) {
    const int64_t n = r->operand[MATRIX].rows;
    const double cost = 10.0 * (double)(n * n * (n + 8)) * NUMBER_BYTES / LANE_BYTES;
    return (job){r->count, LANES, cost,
                 larger(EIG_WORK(n) * (int64_t)sizeof(scalar), BY_LAPACK(r).scratch_bytes), run_groups};
}
