__kernel void multiply(__global const float *restrict matrix, __global const float *restrict x,
                       __global float *restrict y, uint rows, uint columns) {
    for (uint row = 0; row < rows; row++) {
        float sum = 0;
        for (uint column = 0; column < columns; column++)
            sum += matrix[row * columns + column] * x[column];
        y[row] = sum;
    }
}
