// Thresholds a long recording in chunks. One chunk is copied while the one before it is computed.
#include "../common/board.h"

enum { CHUNK = 1 << 14, CHUNKS = 25 };

static cl_ushort samples[CHUNKS * CHUNK];
static cl_uchar marks[CHUNKS * CHUNK];

int main(void) {
    cl_int status;
    cl_device_id device;
    cl_context context = open_board(&device);
    cl_command_queue copies = clCreateCommandQueue(context, device, 0, &status);
    cl_command_queue launches = clCreateCommandQueue(context, device, 0, &status);
    cl_kernel kernel = clCreateKernel(load_aocx(context, device, "kernels.aocx"), "threshold", &status);
    CHECK(status);

    cl_mem in[2], out[2];
    for (int b = 0; b < 2; b++) {
        in[b] = clCreateBuffer(context, CL_MEM_READ_ONLY, CHUNK * sizeof *samples, NULL, &status);
        out[b] = clCreateBuffer(context, CL_MEM_WRITE_ONLY, CHUNK * sizeof *marks, NULL, &status);
    }
    for (size_t i = 0; i < sizeof samples / sizeof samples[0]; i++)
        samples[i] = rand() % 4096;

    const cl_ushort level = 3000;
    const size_t global = CHUNK, local = 64;
    cl_event written[2], computed[2];
    CHECK(clEnqueueWriteBuffer(copies, in[0], CL_FALSE, 0, CHUNK * sizeof *samples, samples, 0, NULL, &written[0]));
    for (int c = 0; c < CHUNKS; c++) {
        int now = c % 2, next = 1 - now;
        CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &in[now]));
        CHECK(clSetKernelArg(kernel, 1, sizeof(cl_mem), &out[now]));
        CHECK(clSetKernelArg(kernel, 2, sizeof level, &level));
        CHECK(clEnqueueNDRangeKernel(launches, kernel, 1, NULL, &global, &local, 1, &written[now], &computed[now]));
        clFlush(launches);
        if (c + 1 < CHUNKS)
            CHECK(clEnqueueWriteBuffer(copies, in[next], CL_FALSE, 0, CHUNK * sizeof *samples,
                                       samples + (c + 1) * CHUNK, 0, NULL, &written[next]));
        CHECK(clEnqueueReadBuffer(copies, out[now], CL_FALSE, 0, CHUNK * sizeof *marks, marks + c * CHUNK, 1,
                                  &computed[now], NULL));
        clFlush(copies);
        clReleaseEvent(written[now]);
        clReleaseEvent(computed[now]);
    }
    CHECK(clFinish(copies));

    for (int i = 0; i < CHUNKS * CHUNK; i++)
        if (marks[i] != (samples[i] > level)) {
            printf("wrong at %d\n", i);
            return 1;
        }
    puts("passed");
    return 0;
}
