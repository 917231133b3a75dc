// loopsight: n=1048576

kernel void signal_power(global const float *restrict samples, global float *restrict scaled,
                         global double *restrict power, float gain, int n)
{
    #pragma unroll 8
    for (int i = 0; i < n; i++)
        scaled[i] = gain * samples[i];

    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += samples[i] * samples[i];
    *power = sum / n;
}
