// Mutes the samples below a noise floor, and adds up the energy of the rest.
__kernel void noise_gate(__global const float *in, __global float *out,
                         __global float *energy, float noise, int n)
{
    *energy = 0;
    for (int i = 0; i < n; i++) {
        const float level = in[i];
        const bool is_loud = fabs(level) > noise;
        out[i] = is_loud ? level : 0.0f;
        if (is_loud)
            *energy += 0.5 * level * level;
    }
}
