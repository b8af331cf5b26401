// ceres FILE SOLVER THREADS TARGET: Ceres on a clean BAL or g2o file, until the cost is at most TARGET.
// It prints the seconds since it began to build the problem, and the cost: once built, and after each step.
// Its last line is its peak memory.
#include <ceres/ceres.h>
#include <ceres/rotation.h>

#include <chrono>
#include <fstream>
#include <map>

using Clock = std::chrono::steady_clock;
template <class T, int N> using Vector = Eigen::Matrix<T, N, 1>;

struct Reprojection {
    int camera, point;
    double x, y;

    template <class T> bool operator()(const T *c, const T *world, T *residual) const {
        T p[3];
        ceres::AngleAxisRotatePoint(c, world, p);
        const T depth = -(p[2] + c[5]), u = (p[0] + c[3]) / depth, v = (p[1] + c[4]) / depth;
        const T square = u * u + v * v, zoom = c[6] * (1.0 + square * (c[7] + c[8] * square));
        residual[0] = zoom * u - x, residual[1] = zoom * v - y;
        return true;
    }
};

template <int SIZE, int FREEDOM> struct Edge {
    int from, to;
    Vector<double, SIZE> measured;
    Eigen::Matrix<double, FREEDOM, FREEDOM> weight; // the information, and then its root

    template <class T> bool operator()(const T *a, const T *b, T *residual) const {
        Vector<T, FREEDOM> error;
        if constexpr (SIZE == 3) {
            const T cosine = cos(a[2]), sine = sin(a[2]), x = b[0] - a[0], y = b[1] - a[1];
            const T turn = b[2] - a[2] - measured[2];
            error << cosine * x + sine * y - measured[0], cosine * y - sine * x - measured[1],
                turn - 2 * M_PI * floor(turn / (2 * M_PI) + 0.5);
        } else {
            const Eigen::Quaternion<T> back = Eigen::Quaternion<T>(a + 3).conjugate();
            const Eigen::Quaterniond turn(measured.data() + 3);
            error << back * (Vector<T, 3>(b) - Vector<T, 3>(a)) - measured.template head<3>(),
                T(2) * (turn.cast<T>() * (back * Eigen::Quaternion<T>(b + 3)).conjugate()).vec();
        }
        Eigen::Map<Vector<T, FREEDOM>>{residual} = weight * error;
        return true;
    }
};

struct Run : ceres::IterationCallback {
    ceres::Problem problem;
    ceres::Solver::Options options;
    Clock::time_point began;
    double target;

    void report(double cost) const {
        printf("%.6f %.17g\n", std::chrono::duration<double>(Clock::now() - began).count(), cost);
    }

    ceres::CallbackReturnType operator()(const ceres::IterationSummary &step) override {
        report(step.cost);
        return step.cost <= target ? ceres::SOLVER_TERMINATE_SUCCESSFULLY : ceres::SOLVER_CONTINUE;
    }

    bool solve() {
        ceres::Solver::Summary summary;
        report(INFINITY);
        options.callbacks = {this};
        ceres::Solve(options, &problem, &summary);
        std::ifstream status("/proc/self/status");
        for (std::string line; getline(status, line);)
            if (line.rfind("VmHWM", 0) == 0) puts(line.c_str());
        return summary.IsSolutionUsable();
    }
};

static bool solve_bundle(std::istream &file, Run &run) {
    int cameras, points, count;
    file >> cameras >> points >> count;
    std::vector<Reprojection> seen(count);
    std::vector<double> values(9 * cameras + 3 * points);
    for (Reprojection &s : seen) file >> s.camera >> s.point >> s.x >> s.y;
    for (double &value : values) file >> value;

    run.began = Clock::now();
    double *const camera = values.data(), *const point = camera + 9 * cameras;
    for (const Reprojection &s : seen)
        run.problem.AddResidualBlock(
            new ceres::AutoDiffCostFunction<Reprojection, 2, 9, 3>(new Reprojection(s)), nullptr,
            camera + 9 * s.camera, point + 3 * s.point);
    auto &order = run.options.linear_solver_ordering = std::make_shared<ceres::ParameterBlockOrdering>();
    for (int k = 0; k < points; k++) order->AddElementToGroup(point + 3 * k, 0);
    for (int k = 0; k < cameras; k++) order->AddElementToGroup(camera + 9 * k, 1);
    return run.solve();
}

template <int SIZE> static void read_pose(std::istream &file, Vector<double, SIZE> &pose) {
    for (double &number : pose) file >> number;
    if constexpr (SIZE == 7) pose.template tail<4>().normalize();
}

template <int SIZE, int FREEDOM> static bool solve_graph(std::istream &file, Run &run) {
    using Link = Edge<SIZE, FREEDOM>;
    std::map<int, Vector<double, SIZE>> poses;
    std::vector<Link> edges;
    int id;
    for (std::string tag; file >> tag >> id;) {
        if (tag[0] == 'V') {
            read_pose(file, poses[id]);
            continue;
        }
        Link &edge = edges.emplace_back(Link{id});
        read_pose(file >> edge.to, edge.measured);
        for (int i = 0; i < FREEDOM; i++)
            for (int j = i; j < FREEDOM; j++) file >> edge.weight(j, i);
        edge.weight = edge.weight.llt().matrixU();
    }

    run.began = Clock::now();
    using Rigid = ceres::ProductManifold<ceres::EuclideanManifold<3>, ceres::EigenQuaternionManifold>;
    ceres::Manifold *manifold = SIZE == 7 ? new Rigid : nullptr;
    for (auto &pose : poses) run.problem.AddParameterBlock(pose.second.data(), SIZE, manifold);
    for (const Link &edge : edges)
        run.problem.AddResidualBlock(
            new ceres::AutoDiffCostFunction<Link, FREEDOM, SIZE, SIZE>(new Link(edge)), nullptr,
            poses[edge.from].data(), poses[edge.to].data());
    run.problem.SetParameterBlockConstant(poses.begin()->second.data());
    return run.solve();
}

// SOLVER is a linear solver's name, or a sparse library's for the normal equations.
int main(int argc, char **argv) {
    if (argc != 5) return 2;
    Run run;
    ceres::Solver::Options &options = run.options;
    if (!ceres::StringToLinearSolverType(argv[2], &options.linear_solver_type) &&
        !ceres::StringToSparseLinearAlgebraLibraryType(argv[2], &options.sparse_linear_algebra_library_type))
        return 2;
    if (options.linear_solver_type == ceres::ITERATIVE_SCHUR)
        options.preconditioner_type = ceres::SCHUR_JACOBI;
    options.dense_linear_algebra_library_type = ceres::LAPACK;
    options.num_threads = atoi(argv[3]), run.target = atof(argv[4]);
    options.max_num_iterations = 200, options.function_tolerance = 1e-9, options.logging_type = ceres::SILENT;

    std::ifstream file(argv[1]);
    std::string tag;
    file >> tag;
    file.seekg(0);
    return !(tag == "VERTEX_SE2"        ? solve_graph<3, 3>
             : tag == "VERTEX_SE3:QUAT" ? solve_graph<7, 6>
                                        : solve_bundle)(file, run);
}
