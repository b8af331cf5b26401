/* eigh by LAPACK's divide and conquer, a matrix at a time. */
#pragma once
#include "cpu/lapack/qr.h"
#include "math/scalar/phase.h"

void hetrd(const char *triangle, const int *n, scalar *a, const int *lda, real *d, real *e, scalar *tau,
           scalar *work, const int *work_size, int *info, size_t) ROUTINE(ssytrd, dsytrd, chetrd, zhetrd);
void stedc(const char *job, const int *n, real *d, real *e, scalar *z, const int *ldz, scalar *work,
           const int *work_size, COMPLEX_ONLY(real *real_work, const int *real_work_size) int *int_work,
           const int *int_work_size, int *info, size_t) ROUTINE(sstedc, dstedc, cstedc, zstedc);
void heev(const char *job, const char *triangle, const int *n, scalar *a, const int *lda, real *w,
          scalar *work, const int *work_size, COMPLEX_ONLY(real *real_work) int *info, size_t, size_t)
    ROUTINE(ssyev, dsyev, cheev, zheev);

typedef struct eigh_space {
    int64_t work_size, real_work_size, int_work_size;
    matrix a, z; /* the second ends as the vectors, and is empty if they are not wanted */
    scalar *tau, *work;
    real *w, *beside, *real_work;
    int *int_work;
} eigh_space;

/* The documented sizes, with room for blocked reflections. A workspace query would answer in a float, which
 * rounds down above 2^24. */
static eigh_space eigh_space_in(arena *memory, int64_t n, bool vectors) {
    int64_t squares = vectors ? n * n : 0, blocks = 66 * n + 4160;
    eigh_space s = {.work_size = (IS_COMPLEX ? 0 : squares) + blocks,
                    .real_work_size = IS_COMPLEX ? 1 + 5 * n + 2 * squares : 0,
                    .int_work_size = 3 + 5 * n};
    s.a = padded_square(memory, n), s.work = take(memory, s.work_size, sizeof *s.work);
    s.w = take(memory, n, sizeof *s.w), s.real_work = take(memory, s.real_work_size, sizeof *s.real_work);
    s.z = padded_square(memory, vectors ? n : 0), s.tau = take(memory, n, sizeof *s.tau);
    s.beside = take(memory, n, sizeof *s.beside),
    s.int_work = take(memory, s.int_work_size, sizeof *s.int_work);
    return s;
}

/* Copies the lower triangle of a Hermitian matrix that is given by either. */
static survey pack_hermitian(matrix a, bool upper, matrix packed) {
    real largest = 0, poison = 0;
    copy_lower(upper ? transposed(a) : a, packed);
    for (index64 j = 0; j < a.rows; j++) {
        scalar *column = entry(packed, j, j);
        const real *parts = (const real *)column;
        column[0] = from_real(re(column[0]));
        for (index64 i = 1; IS_COMPLEX && upper && i < a.rows - j; i++) column[i] = conjugate(column[i]);
#pragma omp simd reduction(max : largest) reduction(+ : poison)
        for (index64 x = 0; x < (a.rows - j) * COMPONENTS; x++)
            largest = greater(magnitude(parts[x]), largest), poison += 0 * parts[x];
    }
    return (survey){largest, poison};
}

/* z <- Q z, for hetrd's reflectors. */
static void reflect_back(const eigh_space *s) {
    const int n = (int)s->a.rows, panel = n < 1024 ? 32 : 64;
    scalar *t = s->work;
    for (int k = (n - 2) / panel * panel; n > 1 && k >= 0; k -= panel) {
        const matrix v = part_of(s->a, k + 1, k, n, LESSER(panel, n - 1 - k));
        form_triangle(v, s->tau + k, t, panel), fill_out_panel(v);
        reflect_by_panel(v, t, panel, part_of(s->z, k + 1, 0, n, n), t + panel * panel);
    }
}

/* A small matrix gains by narrower panels than hetrd's own, which less work space brings about. */
static int divide_and_conquer(const eigh_space *s) {
    const int n = (int)s->a.rows, pitch = (int)s->a.col_stride;
    int info = 0;
    hetrd("L", &n, s->a.data, &pitch, s->w, s->beside, s->tau, s->work, &(int){n * (n <= 256 ? 16 : 32)},
          &info, 1);
    stedc(s->z.rows ? "I" : "N", &n, s->w, s->beside, s->z.data, &pitch, s->work, &(int){(int)s->work_size},
          COMPLEX_ONLY(s->real_work, &(int){(int)s->real_work_size}) s->int_work,
          &(int){(int)s->int_work_size}, &info, 1);
    if (s->z.rows && !info) reflect_back(s);
    return info;
}

static int diagonalize_by(bool by_qr, matrix a, bool upper, const eigh_space *s, scaling *scale) {
    int n = (int)a.rows, info = 0;
    const survey seen = pack_hermitian(a, upper, s->a);
    *scale = unit_scaling(seen.largest);
    if (is_nan(seen.poison)) return INFO_NOT_FINITE;
    EACH(j, n)
        SPAN(i, j, n) *entry(s->a, i, j) = scale_down(*scale, *entry(s->a, i, j));
    if (!by_qr) return divide_and_conquer(s);
    heev(s->z.rows ? "V" : "N", "L", &n, s->a.data, &(int){(int)s->a.col_stride}, s->w, s->work,
         &(int){(int)s->work_size}, COMPLEX_ONLY(s->real_work) & info, 1, 1);
    if (s->z.rows) copy_matrix(s->a, s->z);
    return info;
}

/* Divide and conquer fails on a few clustered spectra, which the slower QR iteration then solves. Gives the
 * status; the results are NaN if that is a failure. */
static int diagonalize(matrix a, bool upper, const eigh_space *s) {
    const int n = (int)a.rows;
    scaling scale;
    int info = diagonalize_by(false, a, upper, s, &scale);
    if (info > 0) info = diagonalize_by(true, a, upper, s, &scale);
    EACH(i, n) s->w[i] = info ? not_a_number() : scale_back(scale, s->w[i]) + 0;
    EACH(j, (int)s->z.cols) fix_phase(n, entry(s->z, 0, j), info != 0);
    return info;
}

enum { EIGH_MATRIX, EIGH_VALUES, EIGH_VECTORS };

static void eigh_members(const record *r, int64_t first, int64_t end, void *scratch) {
    const bool vectors = r->operand[EIGH_VECTORS].data;
    const eigh_space s = eigh_space_in(&(arena){scratch, 0}, r->operand[EIGH_MATRIX].rows, vectors);
    for (int64_t member = first; member < end; member++) {
        store_info(r, member, diagonalize(member_matrix(r, EIGH_MATRIX, member), r->parameter.is_upper, &s));
        if (r->operand[EIGH_VALUES].data) store_real_vector(r, EIGH_VALUES, member, s.w);
        if (vectors) copy_matrix(s.z, member_matrix(r, EIGH_VECTORS, member));
    }
}

static job plan_eigh(const record *r) {
    int64_t n = r->operand[EIGH_MATRIX].rows;
    arena measure = {0};
    eigh_space s = eigh_space_in(&measure, n, r->operand[EIGH_VECTORS].data);
    bool fits = larger(s.work_size, s.real_work_size) <= INT_MAX;
    return (job){r->count, 1, 0.2 * (double)(n * n) * (double)(n + 300), measure.used,
                 fits ? eigh_members : NULL};
}
