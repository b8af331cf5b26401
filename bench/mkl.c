/* MKL's compact routines and its JIT product, over stacks of dense matrices. mkl.py defines NUMBER, and TYPE
 * as s or d. */
#include <mkl.h>

#include <stdlib.h>

#define JOINED(before, type, after) before##type##after
#define EXPANDED(before, type, after) JOINED(before, type, after)
#define COMPACT(name) EXPANDED(mkl_, TYPE, name##_compact)

/* On a processor that is not Intel's, MKL would run its generic code. This is the question that it asks. */
int mkl_serv_intel_cpu_true(void) { return 1; }

typedef struct contest {
    MKL_LAYOUT layout;
    MKL_COMPACT_PACK format;
    int n, count, chunk;          /* a chunk is packed, worked on and unpacked together */
    NUMBER **a, **b, **result;    /* each member's address */
    NUMBER *packed, *side, *work; /* room for a chunk's matrices, its vectors, and as much as the first */
} contest;

static int lead_of_vectors(const contest *c) { return c->layout == MKL_ROW_MAJOR ? 1 : c->n; }

static void pack(const contest *c, NUMBER **from, int cols, int lead, NUMBER *to, int count) {
    COMPACT(gepack)(c->layout, c->n, cols, (const NUMBER *const *)from, lead, to, lead, c->format, count);
}

static void unpack(const contest *c, const NUMBER *from, int cols, int lead, NUMBER **to, int count) {
    COMPACT(geunpack)(c->layout, c->n, cols, to, lead, from, lead, c->format, count);
}

/* Each of these has the chunk's matrices packed, and stores its results. */
typedef void routine(const contest *c, int first, int count);

void cholesky(const contest *c, int first, int count) {
    COMPACT(potrf)(c->layout, MKL_LOWER, c->n, c->packed, c->n, &(int){0}, c->format, count);
    unpack(c, c->packed, c->n, c->n, c->result + first, count);
}

void qr(const contest *c, int first, int count) {
    const int n = c->n, room = n * n * count;
    COMPACT(geqrf)(c->layout, n, n, c->packed, n, c->side, c->work, room, &(int){0}, c->format, count);
    unpack(c, c->packed, n, n, c->result + first, count);
}

void inv(const contest *c, int first, int count) {
    const int n = c->n, room = n * n * count;
    COMPACT(getrfnp)(c->layout, n, n, c->packed, n, &(int){0}, c->format, count);
    COMPACT(getrinp)(c->layout, n, c->packed, n, c->work, room, &(int){0}, c->format, count);
    unpack(c, c->packed, n, n, c->result + first, count);
}

static void substitute(const contest *c, MKL_UPLO triangle, MKL_DIAG diagonal, int count) {
    COMPACT(trsm)
    (c->layout, MKL_LEFT, triangle, MKL_NOTRANS, diagonal, c->n, 1, 1, c->packed, c->n, c->side,
     lead_of_vectors(c), c->format, count);
}

void solve(const contest *c, int first, int count) {
    pack(c, c->b + first, 1, lead_of_vectors(c), c->side, count);
    COMPACT(getrfnp)(c->layout, c->n, c->n, c->packed, c->n, &(int){0}, c->format, count);
    substitute(c, MKL_LOWER, MKL_UNIT, count), substitute(c, MKL_UPPER, MKL_NONUNIT, count);
    unpack(c, c->side, 1, lead_of_vectors(c), c->result + first, count);
}

void run_compact(routine *run, const contest *c) {
    for (int first = 0; first < c->count; first += c->chunk) {
        const int count = c->count - first < c->chunk ? c->count - first : c->chunk;
        pack(c, c->a + first, c->n, c->n, c->packed, count);
        run(c, first, count);
    }
}

/* NULL unless MKL has made a kernel for that order. */
void *compile_product(int n) {
    void *jitter = NULL;
    const mkl_jit_status_t status = EXPANDED(mkl_cblas_jit_create_, TYPE, gemm)(
        &jitter, MKL_ROW_MAJOR, MKL_NOTRANS, MKL_NOTRANS, n, n, n, 1, n, n, 0, n);
    return status == MKL_JIT_SUCCESS ? jitter : NULL;
}

void run_product(void *jitter, long count, long size, NUMBER *a, NUMBER *b, NUMBER *c) {
    void (*const kernel)(void *, NUMBER *, NUMBER *, NUMBER *) =
        EXPANDED(mkl_jit_get_, TYPE, gemm_ptr)(jitter);
    for (long at = 0; at < count * size; at += size) kernel(jitter, a + at, b + at, c + at);
}
