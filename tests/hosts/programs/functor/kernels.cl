__kernel void axpy(float a, __global const float *restrict x, __global float *restrict y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}

__kernel void group_sums(__global const float *restrict y, __local float *scratch, __global float *restrict sums) {
    size_t own = get_local_id(0);
    scratch[own] = y[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own == 0) {
        float sum = 0;
        for (size_t i = 0; i < get_local_size(0); i++)
            sum += scratch[i];
        sums[get_group_id(0)] = sum;
    }
}
