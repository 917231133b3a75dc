// Filters a signal frame by frame: copy, launch, copy back. The taps are sent again with every frame.
#include <math.h>

#include "../common/board.h"

#define FRAMES 1000
#define SAMPLES 4096
#define TAPS 16

static void synthesize(float *signal, int frame) {
    for (int i = 0; i < SAMPLES; i++)
        signal[i] = sinf(0.01f * i + frame);
}

static int count_errors(const float *signal, const float *taps, const float *filtered, float gain) {
    int errors = 0;
    for (int i = 0; i < SAMPLES; i++) {
        float sum = 0;
        for (int t = 0; t < TAPS && t <= i; t++)
            sum += signal[i - t] * taps[t];
        errors += fabsf(gain * sum - filtered[i]) > 1e-3f;
    }
    return errors;
}

int main(void) {
    cl_int status;
    cl_device_id device;
    cl_context context = open_board(&device);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    cl_program program = load_aocx(context, device, "kernels.aocx");
    cl_kernel kernel = clCreateKernel(program, "fir", &status);
    CHECK(status);

    const size_t bytes = SAMPLES * sizeof(float);
    float *signal = malloc(bytes), *filtered = malloc(bytes);
    float taps[TAPS];
    for (int t = 0; t < TAPS; t++)
        taps[t] = 1.0f / TAPS;

    cl_mem d_in = clCreateBuffer(context, CL_MEM_READ_ONLY, bytes, NULL, &status);
    cl_mem d_taps = clCreateBuffer(context, CL_MEM_READ_ONLY, sizeof(taps), NULL, &status);
    cl_mem d_out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, bytes, NULL, &status);

    int n = SAMPLES;
    float gain = 0.5f;
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &d_in));
    CHECK(clSetKernelArg(kernel, 1, sizeof(cl_mem), &d_taps));
    CHECK(clSetKernelArg(kernel, 2, sizeof(cl_mem), &d_out));
    CHECK(clSetKernelArg(kernel, 3, sizeof(int), &n));
    CHECK(clSetKernelArg(kernel, 4, sizeof(float), &gain));

    int errors = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        synthesize(signal, frame);
        CHECK(clEnqueueWriteBuffer(queue, d_in, CL_TRUE, 0, bytes, signal, 0, NULL, NULL));
        CHECK(clEnqueueWriteBuffer(queue, d_taps, CL_TRUE, 0, sizeof(taps), taps, 0, NULL, NULL));
        CHECK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
        CHECK(clEnqueueReadBuffer(queue, d_out, CL_TRUE, 0, bytes, filtered, 0, NULL, NULL));
        errors += count_errors(signal, taps, filtered, gain);
    }
    printf("%d errors\n", errors);

    clReleaseMemObject(d_in);
    clReleaseMemObject(d_taps);
    clReleaseMemObject(d_out);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    free(signal);
    free(filtered);
    return errors != 0;
}
