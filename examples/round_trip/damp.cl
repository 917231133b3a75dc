kernel void damp(global float *restrict field, int n) {
    #pragma unroll 8
    for (int i = 0; i < n; i++)
        field[i] *= 0.99f;
}
