/* Loop nests for cache_traffic.py. Cachegrind counts each function's misses apart. */
#include <stdlib.h>

#define LONG 1000000
#define SIDE 1000
#define EVEN 1024
#define SMALL 400
#define CUBE 120
#define TILE 32
#define ALIGNED __attribute__((aligned(64)))

struct particle {
    double x, y, z, vx, vy, vz, mass, charge, spare[8];
};

double u[LONG] ALIGNED, v[LONG] ALIGNED, w[LONG] ALIGNED;
double p[SIDE][SIDE] ALIGNED, q[SIDE][SIDE] ALIGNED;
double e[EVEN][EVEN] ALIGNED, f[EVEN][EVEN] ALIGNED;
double a[SMALL][SMALL] ALIGNED, b[SMALL][SMALL] ALIGNED, c[SMALL][SMALL] ALIGNED;
double g[CUBE][CUBE][CUBE] ALIGNED, h[CUBE][CUBE][CUBE] ALIGNED;
struct particle particles[100000] ALIGNED;
int picks[LONG] ALIGNED;

void stream_triad(void) {
    for (int i = 0; i < LONG; i++) u[i] = v[i] + 3.0 * w[i];
}

void stream_repeated(void) {
    for (int t = 0; t < 50; t++)
        for (int i = 0; i < 20000; i++) u[i] = u[i] * 0.5 + v[i];
}

void struct_fields(void) {
    for (int i = 0; i < 100000; i++) particles[i].x += 0.1 * particles[i].vx;
}

void transpose(void) {
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) q[j][i] = p[i][j];
}

void transpose_power_of_two(void) {
    for (int i = 0; i < EVEN; i++)
        for (int j = 0; j < EVEN; j++) f[j][i] = e[i][j];
}

void transpose_blocked(void) {
    for (int ii = 0; ii < SIDE; ii += 40)
        for (int jj = 0; jj < SIDE; jj += 40)
            for (int i = ii; i < ii + 40; i++)
                for (int j = jj; j < jj + 40; j++) q[j][i] = p[i][j];
}

void stencil_2d(void) {
    for (int i = 1; i < SIDE - 1; i++)
        for (int j = 1; j < SIDE - 1; j++)
            q[i][j] = 0.25 * (p[i - 1][j] + p[i + 1][j] + p[i][j - 1] + p[i][j + 1]);
}

void stencil_3d(void) {
    for (int i = 1; i < CUBE - 1; i++)
        for (int j = 1; j < CUBE - 1; j++)
            for (int k = 1; k < CUBE - 1; k++)
                h[i][j][k] = g[i - 1][j][k] + g[i + 1][j][k] + g[i][j - 1][k] + g[i][j + 1][k] +
                             g[i][j][k - 1] + g[i][j][k + 1] - 6.0 * g[i][j][k];
}

void stencil_time_steps(void) {
    for (int t = 0; t < 10; t++) {
        for (int i = 1; i < 30000; i++) v[i] = 0.5 * (u[i - 1] + u[i + 1]);
        for (int i = 1; i < 30000; i++) u[i] = 0.5 * (v[i - 1] + v[i + 1]);
    }
}

void matrix_vector(void) {
    for (int i = 0; i < 100; i++)
        for (int j = 0; j < 10000; j++) v[i] += u[i * 10000 + j] * w[j];
}

void matrix_product(void) {
    for (int i = 0; i < SMALL; i++)
        for (int j = 0; j < SMALL; j++)
            for (int k = 0; k < SMALL; k++) c[i][j] += a[i][k] * b[k][j];
}

void matrix_product_blocked(void) {
    for (int ii = 0; ii < 384; ii += TILE)
        for (int jj = 0; jj < 384; jj += TILE)
            for (int kk = 0; kk < 384; kk += TILE)
                for (int i = ii; i < ii + TILE; i++)
                    for (int k = kk; k < kk + TILE; k++)
                        for (int j = jj; j < jj + TILE; j++) c[i][j] += a[i][k] * b[k][j];
}

void triangular_solve(void) {
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < i; j++) u[i] -= p[i][j] * u[j];
}

void filter(void) {
    for (int i = 0; i < 200000; i++)
        for (int k = 0; k < 32; k++) u[i] += w[k] * v[i + k];
}

void random_gather(void) {
    for (int i = 0; i < LONG; i++) u[i] = v[picks[i]];
}

static void empty_the_caches(void) {
    static volatile char sweep[4 << 20];
    for (int i = 0; i < (4 << 20); i += 64) sweep[i] = 1;
}

int main(void) {
    for (int i = 0; i < LONG; i++) picks[i] = rand() % LONG;
    empty_the_caches(), stream_triad();
    empty_the_caches(), stream_repeated();
    empty_the_caches(), struct_fields();
    empty_the_caches(), transpose();
    empty_the_caches(), transpose_power_of_two();
    empty_the_caches(), transpose_blocked();
    empty_the_caches(), stencil_2d();
    empty_the_caches(), stencil_3d();
    empty_the_caches(), stencil_time_steps();
    empty_the_caches(), matrix_vector();
    empty_the_caches(), matrix_product();
    empty_the_caches(), matrix_product_blocked();
    empty_the_caches(), triangular_solve();
    empty_the_caches(), filter();
    empty_the_caches(), random_gather();
    return 0;
}
