// One step of heat flow through a plate. One work-item for each inner point.
__kernel void diffuse(__global const float *in, __global float *out, float rate, int w, int h)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1)
        return;
    const int at = y * w + x;
    out[at] = in[at] + rate * (in[at - 1] + in[at + 1] + in[at - w] + in[at + w] - 4.0f * in[at]);
}
