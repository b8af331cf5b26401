/* One of the grid's operations by cuSolverDx, on row-major stacks. cusolverdx_kernels.py links it with the
 * library's functions, and defines OP, NUMBER and N; the THREADS of a block, and its MEMBERS, which divide
 * the batch; the PITCH of the matrices on the chip, which may lie BY_COLUMNS; and the WORK that a call needs.
 * If ALONE, each thread has a matrix in its registers, and else the block has them in shared memory. */
typedef NUMBER number;
enum operation { cholesky, eigh, svd, qr, solve, inv };

extern "C" __device__ void potrf(number *a, int *info);
extern "C" __device__ void heev(number *a, number *values, number *work, int *info);
extern "C" __device__ void gesvd(number *a, number *s, number *u, number *vh, number *work, int *info);
extern "C" __device__ void geqrf(number *a, number *tau);
extern "C" __device__ void ungqr(number *a, const number *tau);
extern "C" __device__ void gesv(number *a, int *pivots, number *b, int *info);

constexpr int HELD = ALONE ? 1 : MEMBERS, MATRIX = N * PITCH, RUN = 16 / sizeof(number);
constexpr int OTHERS = OP == svd || OP == inv ? MATRIX : 0;

struct __align__(16) run {
    number at[RUN];
};

struct __align__(16) workspace {
    number a[HELD * MATRIX], other[HELD * OTHERS + RUN], vector[HELD * N], work[WORK + 1];
    int pivots[HELD * N], info[HELD];
};

/* A thread's own matrices pass through shared memory too, so that global memory is read in order. */
constexpr int SHARED_BYTES = ALONE ? MEMBERS * (N * N | 1) * sizeof(number) : sizeof(workspace);

extern "C" __device__ const int launch_shape[3] = {THREADS, MEMBERS, SHARED_BYTES};
extern __shared__ __align__(16) number on_chip[];

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

template <int ROWS> __device__ int place(unsigned entry) {
    const int member = entry / (N * N), i = entry / N % N, j = entry % N;
    return ROWS == 1 ? entry : member * MATRIX + (BY_COLUMNS ? j * PITCH + i : i * PITCH + j);
}

/* Calls `move` with each run of the block's members of ROWS x N, and its first entry's number. */
template <int ROWS, class function> __device__ void each_run(number *stack, function move) {
    constexpr int COUNT = MEMBERS * ROWS * N / RUN;
    run *runs = (run *)stack + (long long)blockIdx.x * COUNT;
#pragma unroll 8
    for (int turn = 0; turn < (COUNT + THREADS - 1) / THREADS; turn++) {
        const unsigned k = turn * THREADS + threadIdx.x;
        if (COUNT % THREADS == 0 || k < COUNT) move(runs[k], k * RUN);
    }
}

template <int ROWS> __device__ number &passing(unsigned entry) {
    return on_chip[entry / (ROWS * N) * (ROWS * N | 1) + entry % (ROWS * N)];
}

template <int ROWS> __device__ void load(number *stack, number *to) {
    each_run<ROWS>(stack, [=](run held, unsigned first) {
        EACH(k, RUN) (ALONE ? passing<ROWS>(first + k) : to[place<ROWS>(first + k)]) = held.at[k];
    });
    __syncthreads();
    if (!ALONE) return;
    EACH(k, ROWS * N) to[place<ROWS>(k)] = on_chip[threadIdx.x * (ROWS * N | 1) + k];
    __syncthreads();
}

enum part { WHOLE, LOWER, UPPER };

template <int ROWS, part PART = WHOLE> __device__ void store(const number *from, number *stack) {
    __syncthreads();
    if (ALONE) {
        EACH(k, ROWS * N) on_chip[threadIdx.x * (ROWS * N | 1) + k] = from[place<ROWS>(k)];
        __syncthreads();
    }
    each_run<ROWS>(stack, [=](run &to, unsigned first) {
        run held;
        EACH(k, RUN) {
            const unsigned i = (first + k) / N % N, j = (first + k) % N;
            held.at[k] = ALONE ? passing<ROWS>(first + k) : from[place<ROWS>(first + k)];
            if ((PART == LOWER && j > i) || (PART == UPPER && j < i)) held.at[k] = 0;
        }
        to = held;
    });
}

template <operation WHICH>
__device__ void operate(workspace &w, number *a, number *b, number *x, number *y, number *z) {
    load<N>(a, w.a);
    if constexpr (WHICH == cholesky) {
        potrf(w.a, w.info);
        store<N, LOWER>(w.a, x);
    } else if constexpr (WHICH == eigh) {
        heev(w.a, w.vector, w.work, w.info);
        store<1>(w.vector, x), store<N>(w.a, y);
    } else if constexpr (WHICH == svd) { /* U overwrites A */
        gesvd(w.a, w.vector, w.a, w.other, w.work, w.info);
        store<N>(w.a, x), store<1>(w.vector, y), store<N>(w.other, z);
    } else if constexpr (WHICH == qr) {
        geqrf(w.a, w.vector);
        store<N, UPPER>(w.a, y);
        __syncthreads();
        ungqr(w.a, w.vector);
        store<N>(w.a, x);
    } else if constexpr (WHICH == solve) {
        load<1>(b, w.vector);
        gesv(w.a, w.pivots, w.vector, w.info);
        store<1>(w.vector, x);
    } else {
#pragma unroll(ALONE ? MATRIX : 1)
        for (int k = ALONE ? 0 : threadIdx.x; k < HELD * MATRIX; k += ALONE ? 1 : THREADS)
            w.other[k] = k / PITCH % N == k % PITCH;
        __syncthreads();
        gesv(w.a, w.pivots, w.other, w.info);
        store<N>(w.other, x);
    }
}

extern "C" __global__ __launch_bounds__(THREADS) void contest(number *a, number *b, number *x, number *y,
                                                              number *z, int *info) {
#if ALONE
    workspace w;
#else
    workspace &w = *(workspace *)on_chip;
#endif
    operate<OP>(w, a, b, x, y, z);
    for (int k = threadIdx.x; OP != qr && k < MEMBERS; k += THREADS)
        info[blockIdx.x * MEMBERS + k] = w.info[ALONE ? 0 : k];
}
