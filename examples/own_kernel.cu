/* Reams inside a kernel of your own. For each particle of a deformed material, one thread finds the corotated
 * stress and then its principal values and directions, and nothing in between goes to memory.
 *
 *     nvcc -I"$(python -c 'import reams; print(reams.get_include())')" own_kernel.cu && ./a.out
 */
#include <reams/device.cuh>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>

constexpr float MU = 1, LAMBDA = 2; /* Lamé's parameters */

struct particle {
    float deformation[3][3];
    float principal_stress[3], directions[3][3];
    int status;
};

/* Kirchhoff's stress is 2 mu (F - R) F^T + lambda J (J - 1) I, where R is the rotation in F and J = det F. */
__global__ void find_stresses(particle *particles, int count) {
    const int own = blockIdx.x * blockDim.x + threadIdx.x;
    if (own >= count) return;
    particle &p = particles[own];
    float rotation[3][3], volume, stress[3][3];
    int status = reams::nearest_rotation<3>(p.deformation, rotation);
    if (!status) status = reams::det<3>(p.deformation, &volume);
    if (status) {
        p.status = status;
        return;
    }
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            stress[i][j] = i == j ? LAMBDA * volume * (volume - 1) : 0;
            for (int k = 0; k < 3; k++)
                stress[i][j] += 2 * MU * (p.deformation[i][k] - rotation[i][k]) * p.deformation[j][k];
        }
    p.status = reams::eigh<3>(stress, p.principal_stress, p.directions);
}

static void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    std::fprintf(stderr, "own_kernel: %s\n", cudaGetErrorString(error));
    std::exit(1);
}

/* By another way, in double precision on the host: for J > 0 and F = U S V^T, the stress has the directions U
 * and the values 2 mu (s - 1) s + lambda J (J - 1). Gives the squared distance from what the kernel found. */
static double squared_error(const particle &p) {
    double f[3][3], u[3][3], s[3], sum = 0;
    for (int i = 0; i < 9; i++) f[i / 3][i % 3] = p.deformation[i / 3][i % 3];
    if (p.status || reams::svd<3>(f, u, s, nullptr)) return NAN;
    const double volume = s[0] * s[1] * s[2];
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            double difference = 0;
            for (int k = 0; k < 3; k++) {
                difference +=
                    u[i][k] * (2 * MU * (s[k] - 1) * s[k] + LAMBDA * volume * (volume - 1)) * u[j][k];
                difference -= double(p.directions[i][k]) * p.principal_stress[k] * p.directions[j][k];
            }
            sum += difference * difference;
        }
    return sum;
}

int main() {
    constexpr int count = 100000, broken = 7;
    particle *particles;
    check(cudaMallocManaged(&particles, count * sizeof *particles));
    std::mt19937 generator;
    std::uniform_real_distribution<float> strain(-0.25F, 0.25F);
    for (int own = 0; own < count; own++)
        for (int i = 0; i < 9; i++)
            particles[own].deformation[i / 3][i % 3] = (i % 4 == 0) + strain(generator);
    particles[broken].deformation[1][2] = NAN;

    find_stresses<<<(count + 127) / 128, 128>>>(particles, count);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());

    int wrong = particles[broken].status != -1;
    for (int own = 0; own < count; own++)
        wrong += own != broken && !(squared_error(particles[own]) < 1e-4 * 1e-4);
    std::printf("%d particles, %d wrong; the one with a NaN has status %d\n", count, wrong,
                particles[broken].status);
    check(cudaFree(particles));
    return wrong != 0;
}
