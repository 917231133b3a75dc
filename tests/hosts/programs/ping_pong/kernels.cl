__kernel void diffuse(__global const float *restrict from, __global float *restrict to, int width, int height,
                      float rate) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    int at = y * width + x;
    if (x == 0 || y == 0 || x == width - 1 || y == height - 1)
        to[at] = from[at];
    else
        to[at] = from[at] + rate * (from[at - 1] + from[at + 1] + from[at - width] + from[at + width] - 4 * from[at]);
}
