/* Sparse least squares with the rows split over MPI ranks:
 *
 *     mpirun -n 2 split_rows [DEVICE [cgnr|lsmr [X.npy]]]
 *
 * It recovers the heights of a GRID x GRID surface from noisy slopes. Each rank measures its own strip. */
#include <math.h>
#include <mpi.h>
#include <reams.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GRID = 16, POINTS = GRID * GRID, SLOPES = 2 * GRID * (GRID - 1) };

static void check(reams_status status) {
    if (status == REAMS_OK) return;
    fprintf(stderr, "split_rows: %s\n", reams_last_error());
    exit(MPI_Abort(MPI_COMM_WORLD, 1));
}

/* Going by way of the host works with any MPI. One that takes GPU memory can be given reams_data(vector). */
static int32_t all_reduce(void *cpu, const reams_context *ctx, reams_tensor *vector) {
    reams_tensor *fetched = NULL;
    int failed = reams_synchronize(ctx) || reams_copy(cpu, vector, &fetched) ||
                 MPI_Allreduce(MPI_IN_PLACE, reams_data(fetched), (int)reams_size(fetched),
                               reams_dtype_of(fetched) == REAMS_FLOAT32 ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM,
                               MPI_COMM_WORLD) ||
                 reams_copy(ctx, fetched, &vector);
    reams_release(fetched);
    return failed;
}

static double height(int point) { return sin(0.3 * (point % GRID)) * cos(0.2 * floor((double)point / GRID)); }

/* Rows `first` to `end` of the whole problem. Each is the difference of two neighbours' heights. */
static void measure(const reams_context *cpu, const reams_context *ctx, int first, int end, reams_sparse **a,
                    reams_tensor **b) {
    static int32_t offsets[SLOPES + 1], columns[SLOPES][2];
    static double values[SLOPES][2], slopes[SLOPES];
    int64_t rows = end - first;
    for (int i = 0; i < rows; i++) {
        int line = (first + i) / 2 / (GRID - 1), along = (first + i) / 2 % (GRID - 1),
            across = (first + i) % 2;
        int from = across ? line * GRID + along : along * GRID + line, to = from + (across ? 1 : GRID);
        offsets[i + 1] = 2 * (i + 1);
        columns[i][0] = from, values[i][0] = -1;
        columns[i][1] = to, values[i][1] = 1;
        slopes[i] = height(to) - height(from) + 0.01 * sin(1000.0 * (first + i));
    }
    reams_tensor *arrays[4] = {0};
    check(reams_wrap(cpu, offsets, REAMS_INT32, 1, (int64_t[]){rows + 1}, NULL, NULL, &arrays[0]));
    check(reams_wrap(cpu, columns, REAMS_INT32, 1, (int64_t[]){2 * rows}, NULL, NULL, &arrays[1]));
    check(reams_wrap(cpu, values, REAMS_FLOAT64, 1, (int64_t[]){2 * rows}, NULL, NULL, &arrays[2]));
    check(reams_wrap(cpu, slopes, REAMS_FLOAT64, 1, &rows, NULL, NULL, &arrays[3]));
    check(reams_sparse_from_csr(ctx, rows, POINTS, arrays[0], arrays[1], arrays[2], a));
    check(reams_copy(ctx, arrays[3], b));
    for (int k = 0; k < 4; k++) reams_release(arrays[k]);
}

int main(int argc, char **argv) {
    int rank = 0, ranks = 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    reams_context *cpu = NULL, *ctx = NULL;
    reams_sparse *a = NULL;
    reams_solver *solver = NULL;
    reams_tensor *b = NULL, *x = NULL;
    const reams_summary *summary = NULL;
    check(reams_open("cpu", &cpu));
    check(reams_open(argc > 1 ? argv[1] : "auto", &ctx));
    measure(cpu, ctx, SLOPES * rank / ranks, SLOPES * (rank + 1) / ranks, &a, &b);

    int64_t lines[GRID];
    for (int k = 0; k < GRID; k++) lines[k] = GRID;
    reams_solver_options options = {sizeof options, .block_sizes = lines, .block_count = GRID,
                                    .all_reduce = all_reduce, .user = cpu};
    if (argc > 2 && !strcmp(argv[2], "lsmr")) options.method = REAMS_LSMR;
    check(reams_solver_new(ctx, a, &options, &solver));
    check(reams_sparse_lstsq(ctx, solver, b, NULL, &x, &summary));
    if (rank == 0 && argc > 3) check(reams_save(ctx, x, argv[3]));
    if (rank == 0)
        printf("%d ranks on %s: stopped by %s after %lld steps, with |Ax - b| = %.10f\n", ranks,
               reams_context_device(ctx), reams_stop_name(summary->reason), (long long)summary->iterations,
               summary->residual_norm);
    int converged = summary->converged;
    reams_release(b), reams_release(x), reams_solver_release(solver), reams_sparse_release(a);
    reams_close(ctx), reams_close(cpu);
    MPI_Finalize();
    return !converged;
}
