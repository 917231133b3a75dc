kernel void norm_COPY(global const float *in, global float *out, global double *sums, int n)
{
    double sum = 0;
    for (int i = 0; i < n; i++) {
        out[i] = in[16 * i] * 0.1f; // edited
        sum += out[i];
    }
    sums[0] = sum;
}

