// The time of one call from C on one small matrix, with its outputs given, against Eigen's fixed-size code.
// Prints CSV. After `make build`:
//
//   c++ -O3 -march=native -DNDEBUG -Iinclude $(pkg-config --cflags eigen3) bench/eigen_call.cpp
//       -Lbuild/release -lreams -Wl,-rpath,build/release -o build/eigen_call && build/eigen_call
#include <Eigen/Dense>
#include <reams.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

constexpr int ORDER = 6, MATRICES = 64, ROUNDS = 400;
using Matrix = Eigen::Matrix<double, ORDER, ORDER, Eigen::RowMajor>;
using Vector = Eigen::Matrix<double, ORDER, 1>;

static void require(bool holds, const char *complaint) {
    if (!holds) std::fprintf(stderr, "%s\n", complaint), std::exit(1);
}

static void check(reams_status status) { require(status == REAMS_OK, reams_last_error()); }

template <class Array> static reams_tensor *wrapped(const reams_context *ctx, Array &array) {
    const int64_t shape[] = {array.rows(), array.cols()};
    reams_tensor *tensor = nullptr;
    check(reams_wrap(ctx, array.data(), REAMS_FLOAT64, array.cols() > 1 ? 2 : 1, shape, nullptr, nullptr,
                     &tensor));
    return tensor;
}

// The least over the rounds, each of which goes through all the matrices.
template <class Call> static double nanoseconds(Call call) {
    std::chrono::duration<double, std::nano> least{1e30};
    for (int round = 0; round < ROUNDS; round++) {
        const auto began = std::chrono::steady_clock::now();
        for (int i = 0; i < MATRICES; i++) {
            call(i);
            asm volatile("" : : : "memory");
        }
        least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - began);
    }
    return least.count() / MATRICES;
}

// Both leave the last matrix's result in the same array.
template <class Result, class Ours, class Theirs>
static void compare(const char *name, const Result &result, Ours ours, Theirs theirs) {
    const double our_time = nanoseconds([&](int i) { check(ours(i)); });
    const Result our_result = result;
    const double their_time = nanoseconds(theirs);
    require(our_result.isApprox(result, 1e-9), "the results differ");
    std::printf("%s,%d,%.0f,%.0f,%.2f\n", name, ORDER, our_time, their_time, our_time / their_time);
}

int main() {
    static Matrix general[MATRICES], definite[MATRICES], m;
    static Vector b = Vector::Random(), x;
    reams_context *ctx = nullptr;
    check(reams_open("cpu", &ctx));
    reams_tensor *generals[MATRICES], *definites[MATRICES];
    reams_tensor *side = wrapped(ctx, b), *vector = wrapped(ctx, x), *matrix = wrapped(ctx, m);
    for (int i = 0; i < MATRICES; i++) {
        general[i].setRandom(), definite[i] = general[i] * general[i].transpose() + Matrix::Identity();
        generals[i] = wrapped(ctx, general[i]), definites[i] = wrapped(ctx, definite[i]);
    }
    std::puts("op,n,ns,eigen_ns,ratio");
    compare(
        "solve", x, [&](int i) { return reams_solve(ctx, generals[i], side, &vector, nullptr); },
        [&](int i) { x = general[i].partialPivLu().solve(b); });
    compare(
        "inv", m, [&](int i) { return reams_inv(ctx, generals[i], &matrix, nullptr); },
        [&](int i) { m = general[i].inverse(); });
    compare(
        "cholesky", m,
        [&](int i) { return reams_cholesky(ctx, definites[i], REAMS_LOWER, &matrix, nullptr); },
        [&](int i) { m = definite[i].llt().matrixL(); });
    compare(
        "eigh", x,
        [&](int i) { return reams_eigh(ctx, definites[i], REAMS_LOWER, &vector, &matrix, nullptr); },
        [&](int i) {
            const Eigen::SelfAdjointEigenSolver<Matrix> solver(definite[i]);
            x = solver.eigenvalues(), m = solver.eigenvectors();
        });
    compare(
        "matmul", m, [&](int i) { return reams_matmul(ctx, generals[i], definites[i], &matrix); },
        [&](int i) { m.noalias() = general[i] * definite[i]; });
}
