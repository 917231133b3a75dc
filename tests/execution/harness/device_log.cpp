// The emulator has no profiler. Preloaded, this runs each task and copy to its end, and writes its times to
// profile.mon, in the format and on the clock of the board's runtime.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <cstdio>
#include <ctime>

#define TIMED(call, name, ...) \
    const long start = now();  \
    return finished(queue, name, start, reinterpret_cast<decltype(&call)>(dlsym(RTLD_NEXT, #call))(queue, __VA_ARGS__))

static long now() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

// Inlined, so that a recording shows the program as the caller.
[[gnu::always_inline]] inline cl_int finished(cl_command_queue queue, const char *name, long start, cl_int status) {
    static FILE *log = fopen("profile.mon", "w");
    clFinish(queue);
    fprintf(log, "0,2,%s,%ld,%ld%s\n", name, start, now(), *name == '.' ? "" : ",0");
    return status;
}

cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint waits, const cl_event *list, cl_event *event) {
    char name[256];
    clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, nullptr);
    TIMED(clEnqueueTask, name, kernel, waits, list, event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t bytes,
                            const void *data, cl_uint waits, const cl_event *list, cl_event *event) {
    TIMED(clEnqueueWriteBuffer, ".mem_transfer_write", buffer, blocks, offset, bytes, data, waits, list, event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t bytes,
                           void *data, cl_uint waits, const cl_event *list, cl_event *event) {
    TIMED(clEnqueueReadBuffer, ".mem_transfer_read", buffer, blocks, offset, bytes, data, waits, list, event);
}
