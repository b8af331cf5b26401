// One of Eigen's fixed-size solvers over a stack of row-major matrices. eigen.py defines OP, SCALAR and
// ORDER.
#include <Eigen/Dense>

using Matrix = Eigen::Matrix<SCALAR, ORDER, ORDER>;
using Rows = Eigen::Matrix<SCALAR, ORDER, ORDER, Eigen::RowMajor>;
using Values = Eigen::Matrix<Matrix::RealScalar, ORDER, 1>;

template <class Member> static Eigen::Map<Member> member(void *stack, long index) {
    return Eigen::Map<Member>(static_cast<typename Member::Scalar *>(stack) +
                              index * Member::SizeAtCompileTime);
}

// At order 3 this is the closed form, which is Eigen's fastest, though less accurate than LAPACK.
template <class M> static void eigh(const M &a, void **out, long i) {
    Eigen::SelfAdjointEigenSolver<M> solver;
    solver.computeDirect(a);
    member<Values>(out[0], i) = solver.eigenvalues();
    member<Rows>(out[1], i) = solver.eigenvectors();
}

template <class M> static void svd(const M &a, void **out, long i) {
    Eigen::JacobiSVD<M, Eigen::NoQRPreconditioner> solver(a, Eigen::ComputeFullU | Eigen::ComputeFullV);
    member<Rows>(out[0], i) = solver.matrixU();
    member<Values>(out[1], i) = solver.singularValues();
    member<Rows>(out[2], i) = solver.matrixV().adjoint();
}

template <class M> static void qr(const M &a, void **out, long i) {
    Eigen::HouseholderQR<M> solver(a);
    member<Rows>(out[0], i) = M(solver.householderQ());
    member<Rows>(out[1], i) = solver.matrixQR().template triangularView<Eigen::Upper>();
}

extern "C" void run(long count, void *a, void **out) {
    for (long i = 0; i < count; i++) OP(Matrix(member<Rows>(a, i)), out, i);
}
