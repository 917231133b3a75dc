/* A host program before its port. Try: loopsight offload examples/matrix_product.c */
#include <stdio.h>

#define N 1024

static double a[N][N], b[N][N], c[N][N];

static void multiply(int size, double x[][N], double y[][N], double product[][N]) {
    for (int i = 0; i < size; i++)
        for (int j = 0; j < size; j++)
            for (int k = 0; k < size; k++)
                product[i][j] += x[i][k] * y[k][j];
}

int main(void) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            a[i][j] = i + j;
            b[i][j] = i - j;
        }

    multiply(N, a, b, c);

    for (int i = 1; i < N; i++)
        c[i][i] += 0.5 * c[i - 1][i - 1];
    printf("%g\n", c[N - 1][N - 1]);
    return 0;
}
