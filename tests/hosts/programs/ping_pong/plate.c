#include "plate.h"

#define TILE 16

static size_t plate_bytes(const Plate *plate) { return sizeof(float) * plate->width * plate->height; }

static size_t round_up(size_t n, size_t multiple) { return (n + multiple - 1) / multiple * multiple; }

void plate_open(Plate *plate, int width, int height) {
    cl_int status;
    cl_device_id device;
    cl_context context = open_board(&device);
    plate->width = width;
    plate->height = height;
    plate->cells = calloc(1, plate_bytes(plate));
    plate->queue = clCreateCommandQueue(context, device, 0, &status);
    plate->kernel = clCreateKernel(load_aocx(context, device, "kernels.aocx"), "diffuse", &status);
    CHECK(status);
    plate->current = clCreateBuffer(context, CL_MEM_READ_WRITE, plate_bytes(plate), NULL, &status);
    plate->next = clCreateBuffer(context, CL_MEM_READ_WRITE, plate_bytes(plate), NULL, &status);
}

void plate_upload(Plate *plate) {
    CHECK(clEnqueueWriteBuffer(plate->queue, plate->current, CL_TRUE, 0, plate_bytes(plate), plate->cells, 0, NULL,
                               NULL));
}

void plate_step(Plate *plate, float rate) {
    size_t local[2] = {TILE, TILE / 2};
    size_t global[2] = {round_up(plate->width, local[0]), round_up(plate->height, local[1])};
    cl_int status = clSetKernelArg(plate->kernel, 0, sizeof(cl_mem), &plate->current);
    status |= clSetKernelArg(plate->kernel, 1, sizeof(cl_mem), &plate->next);
    status |= clSetKernelArg(plate->kernel, 2, sizeof(int), &plate->width);
    status |= clSetKernelArg(plate->kernel, 3, sizeof(int), &plate->height);
    status |= clSetKernelArg(plate->kernel, 4, sizeof(float), &rate);
    CHECK(status);
    CHECK(clEnqueueNDRangeKernel(plate->queue, plate->kernel, 2, NULL, global, local, 0, NULL, NULL));

    cl_mem swap = plate->current;
    plate->current = plate->next;
    plate->next = swap;
}

void plate_download(Plate *plate) {
    CHECK(clEnqueueReadBuffer(plate->queue, plate->current, CL_TRUE, 0, plate_bytes(plate), plate->cells, 0, NULL,
                              NULL));
}
