#define TAPS 16

__kernel void fir(__global const float *restrict in, __global const float *restrict taps,
                  __global float *restrict out, int n, float gain) {
    float window[TAPS] = {0}, weights[TAPS];
    for (int t = 0; t < TAPS; t++)
        weights[t] = taps[t];
    for (int i = 0; i < n; i++) {
        #pragma unroll
        for (int t = TAPS - 1; t > 0; t--)
            window[t] = window[t - 1];
        window[0] = in[i];
        float sum = 0;
        #pragma unroll
        for (int t = 0; t < TAPS; t++)
            sum += window[t] * weights[t];
        out[i] = gain * sum;
    }
}
