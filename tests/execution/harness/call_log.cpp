// Preloaded into a host program, this writes each launch and transfer to calls.jsonl and passes the call on.
// DPC++ reaches the emulator through OpenCL, so SYCL programs are logged too.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_ext.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <string>

#define REAL(name) reinterpret_cast<decltype(&name)>(dlsym(RTLD_NEXT, #name))
#define EVENTS cl_uint waits, const cl_event *wait_list, cl_event *event

namespace {

// Never destroyed: a runtime still calls while the program exits.
auto &lock = *new std::mutex;
auto &arguments = *new std::map<cl_kernel, std::map<cl_uint, std::string>>;
auto &mapped_for_writing = *new std::map<void *, size_t>;
clEnqueueMemcpyINTEL_fn real_memcpy;
clGetMemAllocInfoINTEL_fn allocation_info;

void write_line(const std::string &line) {
    static FILE *log = fopen("calls.jsonl", "w");
    fprintf(log, "%s\n", line.c_str());
    fflush(log);
}

void log_transfer(const std::string &direction, size_t bytes) {
    write_line("{\"direction\": \"" + direction + "\", \"bytes\": " + std::to_string(bytes) + "}");
}

std::string extents(cl_uint dimensions, const size_t *size) {
    std::string list;
    for (cl_uint d = 0; size && d < dimensions; d++) list += (d ? ", " : "") + std::to_string(size[d]);
    return size ? "[" + list + "]" : "null";
}

void log_launch(cl_kernel kernel, cl_uint dimensions, const size_t *global, const size_t *local) {
    std::lock_guard guard(lock);
    char name[1024], type[1024];
    std::string values;
    for (const auto &[index, hex] : arguments[kernel])
        if (!clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_NAME, sizeof name, name, nullptr) &&
            !clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_NAME, sizeof type, type, nullptr))
            values += std::string(values.empty() ? "" : ", ") + "[\"" + name + "\", \"" + type + "\", \"" + hex + "\"]";
    clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, nullptr);
    write_line(std::string("{\"kernel\": \"") + name + "\", \"global_size\": " + extents(dimensions, global) +
               ", \"local_size\": " + extents(dimensions, local) + ", \"arguments\": [" + values + "]}");
}

bool is_on_device(cl_command_queue queue, const void *pointer) {
    cl_context context;
    cl_unified_shared_memory_type_intel type = 0;
    clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, nullptr);
    allocation_info(context, pointer, CL_MEM_ALLOC_TYPE_INTEL, sizeof type, &type, nullptr);
    return type == CL_MEM_TYPE_DEVICE_INTEL;
}

cl_int logged_memcpy(cl_command_queue queue, cl_bool blocks, void *to, const void *from, size_t bytes, EVENTS) {
    if (is_on_device(queue, to) != is_on_device(queue, from))
        log_transfer(is_on_device(queue, to) ? "to-device" : "to-host", bytes);
    return real_memcpy(queue, blocks, to, from, bytes, waits, wait_list, event);
}

}  // namespace

// Without `aoc` there is no image to load, so an .aocx that is text is built as source.
cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *sizes, const unsigned char **images, cl_int *loaded, cl_int *status) {
    if (memchr(images[0], 0, sizes[0]))
        return REAL(clCreateProgramWithBinary)(context, count, devices, sizes, images, loaded, status);
    for (cl_uint each = 0; loaded && each < count; each++) loaded[each] = CL_SUCCESS;
    return clCreateProgramWithSource(context, 1, reinterpret_cast<const char **>(images), sizes, status);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    std::string hex;
    for (size_t at = 0; value && at < size; at++)
        for (int shift : {4, 0}) hex += "0123456789abcdef"[static_cast<const unsigned char *>(value)[at] >> shift & 15];
    std::lock_guard guard(lock);
    arguments[kernel][index] = hex;
    return REAL(clSetKernelArg)(kernel, index, size, value);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                              const size_t *global, const size_t *local, EVENTS) {
    log_launch(kernel, dimensions, global, local);
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, waits, wait_list, event);
}

cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, EVENTS) {
    const size_t one = 1;
    log_launch(kernel, 1, &one, &one);
    return REAL(clEnqueueTask)(queue, kernel, waits, wait_list, event);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void *data, cl_int *status) {
    if (flags & CL_MEM_COPY_HOST_PTR) log_transfer("to-device", bytes);
    return REAL(clCreateBuffer)(context, flags, bytes, data, status);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t bytes,
                            const void *data, EVENTS) {
    log_transfer("to-device", bytes);
    return REAL(clEnqueueWriteBuffer)(queue, buffer, blocks, offset, bytes, data, waits, wait_list, event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t bytes,
                           void *data, EVENTS) {
    log_transfer("to-host", bytes);
    return REAL(clEnqueueReadBuffer)(queue, buffer, blocks, offset, bytes, data, waits, wait_list, event);
}

// DPC++ copies buffers of two and three dimensions as rectangles.
#define RECTANGLE \
    const size_t *at, const size_t *host_at, const size_t *region, size_t row, size_t slice, size_t host_row, size_t host_slice

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks, RECTANGLE, const void *data, EVENTS) {
    log_transfer("to-device", region[0] * region[1] * region[2]);
    return REAL(clEnqueueWriteBufferRect)(queue, buffer, blocks, at, host_at, region, row, slice, host_row, host_slice,
                                          data, waits, wait_list, event);
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks, RECTANGLE, void *data, EVENTS) {
    log_transfer("to-host", region[0] * region[1] * region[2]);
    return REAL(clEnqueueReadBufferRect)(queue, buffer, blocks, at, host_at, region, row, slice, host_row, host_slice,
                                         data, waits, wait_list, event);
}

// A mapping for reading is a copy to the host. One for writing is a copy to the device, when it ends.
void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags, size_t offset,
                         size_t bytes, EVENTS, cl_int *status) {
    void *data = REAL(clEnqueueMapBuffer)(queue, buffer, blocks, flags, offset, bytes, waits, wait_list, event, status);
    std::lock_guard guard(lock);
    if (flags & CL_MAP_READ) log_transfer("to-host", bytes);
    if (flags & ~CL_MAP_READ) mapped_for_writing[data] = bytes;
    return data;
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem buffer, void *data, EVENTS) {
    std::lock_guard guard(lock);
    if (auto mapping = mapped_for_writing.extract(data)) log_transfer("to-device", mapping.mapped());
    return REAL(clEnqueueUnmapMemObject)(queue, buffer, data, waits, wait_list, event);
}

// Copies of unified shared memory are an extension, whose functions are asked for by name.
void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name) {
    auto find = REAL(clGetExtensionFunctionAddressForPlatform);
    if (strcmp(name, "clEnqueueMemcpyINTEL")) return find(platform, name);
    real_memcpy = reinterpret_cast<clEnqueueMemcpyINTEL_fn>(find(platform, name));
    allocation_info = reinterpret_cast<clGetMemAllocInfoINTEL_fn>(find(platform, "clGetMemAllocInfoINTEL"));
    return reinterpret_cast<void *>(logged_memcpy);
}
