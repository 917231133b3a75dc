#pragma OPENCL EXTENSION cl_intel_channels : enable

channel int values __attribute__((depth(8)));

__kernel void producer(__global const int *restrict in, int count) {
    for (int i = 0; i < count; i++)
        write_channel_intel(values, in[i]);
}

__kernel void consumer(__global int *restrict sums, int rows, int width) {
    for (int row = 0; row < rows; row++) {
        int sum = 0;
        for (int i = 0; i < width; i++)
            sum += read_channel_intel(values);
        sums[row] = sum;
    }
}
