// Opens the first FPGA and programs it.
#ifndef BOARD_H
#define BOARD_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                                          \
    do {                                                                     \
        cl_int failure = (call);                                             \
        if (failure != CL_SUCCESS) {                                         \
            fprintf(stderr, "%s:%d: error %d\n", __FILE__, __LINE__, failure); \
            exit(1);                                                         \
        }                                                                    \
    } while (0)

static inline cl_context open_board(cl_device_id *device) {
    cl_platform_id platform;
    cl_int status;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, device, NULL));
    cl_context context = clCreateContext(NULL, 1, device, NULL, NULL, &status);
    CHECK(status);
    return context;
}

static inline cl_program load_aocx(cl_context context, cl_device_id device, const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(1);
    }
    fseek(file, 0, SEEK_END);
    size_t size = ftell(file);
    rewind(file);
    unsigned char *image = (unsigned char *)malloc(size);
    if (fread(image, 1, size, file) != size)
        exit(1);
    fclose(file);

    cl_int status;
    cl_program program =
        clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char **)&image, NULL, &status);
    CHECK(status);
    CHECK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    free(image);
    return program;
}

#endif
