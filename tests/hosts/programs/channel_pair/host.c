// Sums the rows of a matrix with two kernels joined by a channel, each on a queue of its own.
#include "../common/board.h"

enum { PRODUCER, CONSUMER, KERNELS };
static const char *names[KERNELS] = {"producer", "consumer"};

static cl_context context;
static cl_command_queue queues[KERNELS];
static cl_kernel kernels[KERNELS];

static const int rows = 48, width = 200, repetitions = 3;

static void init(void) {
    cl_int status;
    cl_device_id device;
    context = open_board(&device);
    cl_program program = load_aocx(context, device, "kernels.aocx");
    for (int k = 0; k < KERNELS; k++) {
        queues[k] = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);
        CHECK(status);
        kernels[k] = clCreateKernel(program, names[k], &status);
        CHECK(status);
    }
}

int main(void) {
    init();

    int count = rows * width;
    int *matrix = calloc(count, sizeof(int)), *sums = calloc(rows, sizeof(int));
    for (int i = 0; i < count; i++)
        matrix[i] = i / width;

    cl_int status;
    cl_mem d_matrix =
        clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, count * sizeof(int), matrix, &status);
    cl_mem d_sums = clCreateBuffer(context, CL_MEM_WRITE_ONLY, rows * sizeof(int), NULL, &status);

    unsigned arg = 0;
    CHECK(clSetKernelArg(kernels[PRODUCER], arg++, sizeof(cl_mem), &d_matrix));
    CHECK(clSetKernelArg(kernels[PRODUCER], arg++, sizeof(int), &count));
    arg = 0;
    CHECK(clSetKernelArg(kernels[CONSUMER], arg++, sizeof(cl_mem), &d_sums));
    CHECK(clSetKernelArg(kernels[CONSUMER], arg++, sizeof(int), &rows));
    CHECK(clSetKernelArg(kernels[CONSUMER], arg++, sizeof(int), &width));

    int left = repetitions;
    while (left--) {
        for (int k = 0; k < KERNELS; k++) {
            CHECK(clEnqueueTask(queues[k], kernels[k], 0, NULL, NULL));
            clFlush(queues[k]);
        }
        for (int k = 0; k < KERNELS; k++)
            CHECK(clFinish(queues[k]));
    }
    CHECK(clEnqueueReadBuffer(queues[CONSUMER], d_sums, CL_TRUE, 0, rows * sizeof(int), sums, 0, NULL, NULL));

    int passed = 1;
    for (int row = 0; row < rows; row++)
        passed &= sums[row] == row * width;
    puts(passed ? "passed" : "FAILED");
    return !passed;
}
