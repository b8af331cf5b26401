/* A kernel that takes each matrix through six of math/team's operations, one after another, on the same
 * threads and shared memory. It needs DTYPE and N, the matrices' order. python/test_composed_teams.py runs
 * it, and compile_kernels.py sees that it does not spill. */
#include "math/team/cholesky.h"
#include "math/team/eigh.h"
#include "math/team/inverse.h"
#include "math/team/lu.h"
#include "math/team/qr.h"
#include "math/team/svd.h"

enum { THREADS = N <= 8 ? 8 : N <= 16 ? 16 : 32, BLOCK = 64, TEAMS = BLOCK / THREADS, NARROW = N - 3 };

/* Each result is the next operation's input, or its top left corner is. */
typedef struct ALIGNED(16) chain {
    scalar definite[N][N], sides[N][N];
    scalar l[N][N], x[N][N], inverse[N][N];
    scalar u[N][NARROW], vh[NARROW][NARROW], v[NARROW][NARROW], q[N - 1][NARROW], r[NARROW][NARROW];
    real s[NARROW], w[NARROW];
    int info[6];
} chain;

typedef struct ALIGNED(16) team_memory {
    char tiles[2 * FULL_TILE_BYTES(THREADS)];
    real values[THREADS];
    union {
        char cholesky[CHOLESKY_WORK_BYTES(1)], lu[LU_WORK_BYTES(THREADS, 1)], qr[QR_WORK_BYTES(THREADS, 1)];
        char eigh[EIGH_WORK_BYTES(THREADS, 1, true)], svd[SVD_WORK_BYTES(THREADS, 1, true)];
    } work;
} team_memory;

FN void load(team t, const scalar *from, tile to) {
    TEAM_CELLS(i, j, t, N, N) *cell(to, i, j) = from[i * N + j];
}

FN void store(team t, int rows, int cols, tile from, scalar *to) {
    TEAM_CELLS(i, j, t, rows, cols) to[i * cols + j] = *cell(from, i, j);
}

FN void run_chain(chain *c, team_memory *m) {
    const team t = make_team(THREADS, 1, 1);
    const int rank = LESSER(team_rank(t), NARROW - 1);
    char *tiles = m->tiles, *work = (char *)&m->work;
    const tile a = take_full_tile(t, &tiles), b = take_full_tile(t, &tiles);
    load(t, c->definite[0], a), load(t, c->sides[0], b);

    c->info[0] = team_cholesky(t, N, a, work);
    store(t, N, N, a, c->l[0]);
    c->info[1] = team_solve(t, N, N, a, b, work);
    store(t, N, N, b, c->x[0]);
    c->info[2] = team_inverse(t, N, b, work);
    store(t, N, N, b, c->inverse[0]);
    c->info[3] = team_svd(t, N, NARROW, true, b, m->values, a, work);
    store(t, N, NARROW, b, c->u[0]), store(t, NARROW, NARROW, a, c->vh[0]);
    c->s[rank] = m->values[rank];
    c->info[4] = team_eigh(t, NARROW, true, a, m->values, work);
    store(t, NARROW, NARROW, a, c->v[0]);
    c->w[rank] = m->values[rank];
    c->info[5] = team_qr(t, N - 1, NARROW, b, a, work);
    store(t, N - 1, NARROW, b, c->q[0]), store(t, NARROW, NARROW, a, c->r[0]);
}

#ifdef __CUDACC__
extern "C" __device__ const int shared_bytes = TEAMS * sizeof(team_memory);
extern __shared__ team_memory on_chip[];

extern "C" __global__ __launch_bounds__(BLOCK, 1) void run_chains(chain *chains) {
    run_chain(chains + blockIdx.x * TEAMS + threadIdx.x / THREADS, on_chip + threadIdx.x / THREADS);
}
#else
const int shared_bytes = TEAMS * sizeof(team_memory);

void run_chains(chain *const *chains, unsigned block, team_memory *on_chip) {
    run_chain(*chains + block * TEAMS + thread_index() / THREADS, on_chip + thread_index() / THREADS);
}
#endif
