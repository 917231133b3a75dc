// What OpenCL's host API does, as far as launches, copies and waits go. This is read and never compiled.
// A function `__runtime_NAME` is an operation of host/run/runtime.py. Every call succeeds, on one device.
// Functions that are left out, such as those that only ask for information, are taken to change no command.

// A pointer to a `__valid` struct is not null unless it is known to be.
typedef struct __valid_platform_id *cl_platform_id;
typedef struct __valid_device_id *cl_device_id;
typedef struct __valid_context *cl_context;
typedef struct __valid_program *cl_program;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_event *cl_event;
typedef char *cl_mem;
typedef unsigned cl_bool, cl_device_info, cl_platform_info, cl_context_info, cl_buffer_create_type;
typedef unsigned long cl_bitfield, cl_mem_flags, cl_map_flags, cl_device_type, cl_command_queue_properties;
typedef unsigned long cl_queue_properties, cl_mem_properties_intel;
typedef long cl_context_properties;
struct cl_buffer_region { size_t origin, size; };

enum {
    CL_SUCCESS = 0, CL_FALSE = 0, CL_TRUE = 1, CL_NON_BLOCKING = 0, CL_BLOCKING = 1, CL_COMPLETE = 0,
    CL_MEM_READ_WRITE = 1, CL_MEM_WRITE_ONLY = 2, CL_MEM_READ_ONLY = 4, CL_MEM_USE_HOST_PTR = 8,
    CL_MEM_ALLOC_HOST_PTR = 16, CL_MEM_COPY_HOST_PTR = 32,
    CL_MEM_HOST_WRITE_ONLY = 128, CL_MEM_HOST_READ_ONLY = 256, CL_MEM_HOST_NO_ACCESS = 512,
    CL_MAP_READ = 1, CL_MAP_WRITE = 2, CL_MAP_WRITE_INVALIDATE_REGION = 4,
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1, CL_QUEUE_PROFILING_ENABLE = 2, CL_QUEUE_PROPERTIES = 0x1093,
    CL_CONTEXT_DEVICES = 0x1081, CL_CONTEXT_NUM_DEVICES = 0x1083,
    CL_MEM_HETEROGENEOUS_ALTERA = 1 << 19, CL_MEM_HETEROGENEOUS_INTELFPGA = 1 << 19, CL_CHANNEL_AUTO_INTELFPGA = 0,
#define __BANK(n) CL_MEM_BANK_##n##_ALTERA = n << 16, CL_MEM_BANK_##n##_INTEL = n << 16, \
    CL_MEM_BANK_##n##_INTELFPGA = n << 16, CL_CHANNEL_##n##_INTELFPGA = n << 16
    __BANK(1), __BANK(2), __BANK(3), __BANK(4), __BANK(5), __BANK(6), __BANK(7)
};

void __succeed(cl_int *status) { if (status) *status = 0; }
cl_uint __one() { return __runtime_assumed(1, "the machine has one device"); }
template <class T> cl_int __list_one(T *list, cl_uint *count) {
    if (list) *list = (T)malloc(1);
    if (count) *count = __one();
    return 0;
}
#define __EVENTS cl_uint count, const cl_event *events, cl_event *event
#define __BEGIN __runtime_submit(queue); __runtime_depends(events, count)
#define __END(blocks) __end(event, blocks); return 0
void __end(cl_event *event, cl_bool blocks) {
    cl_event own = __runtime_submitted();
    if (event) *event = own;
    if (blocks) __runtime_wait(own);
}

cl_int clGetPlatformIDs(cl_uint, cl_platform_id *list, cl_uint *count) { return __list_one(list, count); }
cl_int clGetDeviceIDs(cl_platform_id, cl_device_type, cl_uint, cl_device_id *list, cl_uint *count) {
    return __list_one(list, count);
}
cl_int clGetContextInfo(cl_context, cl_context_info what, size_t, void *value, size_t *size) {
    if (what == CL_CONTEXT_DEVICES) { if (size) *size = 8 * __one(); }
    else if (what == CL_CONTEXT_NUM_DEVICES && value) *(cl_uint *)value = __one();
    else clGetInfo(value, size);
    return 0;
}
cl_command_queue clCreateCommandQueue(cl_context, cl_device_id, cl_command_queue_properties flags, cl_int *status) {
    __succeed(status);
    return __runtime_queue(!(flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE));
}
cl_command_queue clCreateCommandQueueWithProperties(cl_context, cl_device_id, const cl_queue_properties *list,
                                                    cl_int *status) {
    return clCreateCommandQueue(0, 0, list && list[0] == CL_QUEUE_PROPERTIES ? list[1] : 0, status);
}
cl_mem clCreateBuffer(cl_context, cl_mem_flags flags, size_t size, const void *host, cl_int *status) {
    cl_mem buffer = __runtime_buffer(size, flags >> 16 & 7);
    __succeed(status);
    if (host && flags & (CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR)) {
        __runtime_submit(0);
        __runtime_copy(buffer, host, size, "to-device");
        __end(0, true);
    }
    return buffer;
}
cl_mem clCreateSubBuffer(cl_mem whole, cl_mem_flags, cl_buffer_create_type, const void *region, cl_int *status) {
    __succeed(status);
    return whole + *(const size_t *)region;
}
cl_kernel clCreateKernel(cl_program, const char *name, cl_int *status) {
    __succeed(status);
    return __runtime_kernel(name);
}
cl_int clSetKernelArg(cl_kernel kernel, cl_uint position, size_t size, const void *value) {
    __runtime_argument(kernel, position, size, value);
    return 0;
}
cl_int clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint position, const void *pointer) {
    return clSetKernelArg(kernel, position, 8, &pointer);
}
cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *,
                              const size_t *whole, const size_t *group, __EVENTS) {
    __BEGIN; __runtime_launch(kernel, dimensions, whole, group); __END(false);
}
cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, __EVENTS) {
    size_t one = 1;
    return clEnqueueNDRangeKernel(queue, kernel, 1, 0, &one, &one, count, events, event);
}
cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                            const void *host, __EVENTS) {
    __BEGIN; __runtime_copy(buffer + offset, host, size, "to-device"); __END(blocks);
}
cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                           void *host, __EVENTS) {
    __BEGIN; __runtime_copy(host, buffer + offset, size, "to-host"); __END(blocks);
}
#define __RECTANGLE(name, plain) \
    cl_int name(cl_command_queue queue, cl_mem buffer, cl_bool blocks, const size_t *, const size_t *, \
                const size_t *sides, size_t, size_t, size_t, size_t, void *host, __EVENTS) { \
        size_t somewhere; \
        return plain(queue, buffer, blocks, somewhere, sides[0] * sides[1] * sides[2], (char *)host + somewhere, \
                     count, events, event); \
    }
__RECTANGLE(clEnqueueWriteBufferRect, clEnqueueWriteBuffer)
__RECTANGLE(clEnqueueReadBufferRect, clEnqueueReadBuffer)
cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t, size_t offset, size_t size,
                           __EVENTS) {
    __BEGIN; __runtime_copy(to + offset, from, size, "on-device"); __END(false);
}
cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *, size_t, size_t offset, size_t size,
                           __EVENTS) {
    return clEnqueueCopyBuffer(queue, buffer, buffer, 0, offset, size, count, events, event);
}
void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags, size_t offset,
                         size_t size, __EVENTS, cl_int *status) {
    __BEGIN;
    void *host = __runtime_map(buffer + offset, size, flags & CL_MAP_READ, flags != CL_MAP_READ);
    __end(event, blocks);
    __succeed(status);
    return host;
}
cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem, void *host, __EVENTS) {
    __BEGIN; __runtime_unmap(host); __END(false);
}
void *clSVMAlloc(cl_context, cl_bitfield, size_t size, cl_uint) { return malloc(size); }
cl_int clEnqueueSVMMap(cl_command_queue queue, cl_bool blocks, cl_map_flags, void *, size_t, __EVENTS) {
    __BEGIN; __END(blocks);
}
cl_int clEnqueueSVMUnmap(cl_command_queue queue, void *, __EVENTS) { __BEGIN; __END(false); }
cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, __EVENTS) { __BEGIN; __runtime_marker(false); __END(false); }
cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, __EVENTS) { __BEGIN; __runtime_marker(true); __END(false); }
cl_int clEnqueueMarker(cl_command_queue queue, cl_event *event) { return clEnqueueMarkerWithWaitList(queue, 0, 0, event); }
cl_int clEnqueueBarrier(cl_command_queue queue) { return clEnqueueBarrierWithWaitList(queue, 0, 0, 0); }
cl_int clEnqueueWaitForEvents(cl_command_queue queue, cl_uint count, const cl_event *events) {
    return clEnqueueBarrierWithWaitList(queue, count, events, 0);
}
cl_int clWaitForEvents(cl_uint count, const cl_event *events) { __runtime_wait(events, count); return 0; }
cl_int clFinish(cl_command_queue queue) { __runtime_wait(queue); return 0; }

namespace std {
struct string {
    const char *text;
    static const size_t npos = -1;
    string(const char *own = "") : text(own) {}
    template <class A, class B> string(A, B) {}
    const char *c_str() const { return text; }
    const char *data() const { return text; }
    string operator+(string other) const { return concatenated(text, other.text); }
    void operator+=(string other) { text = concatenated(text, other.text); }
    void append(string other) { text = concatenated(text, other.text); }
    bool operator==(string other) const { return strcmp(text, other.text) == 0; }
    bool operator!=(string other) const { return strcmp(text, other.text) != 0; }
};
string operator+(const char *left, string right) { return concatenated(left, right.text); }
template <class T> string to_string(T number) { return concatenated(number); }
int stoi(string digits) { return atoi(digits.text); }
struct ostringstream {
    const char *text = "";
    template <class T> ostringstream &operator<<(T part) { text = concatenated(text, part); return *this; }
    ostringstream &operator<<(string part) { return *this << part.text; }
    string str() const { return text; }
    void str(string own) { text = own.text; }
};
typedef ostringstream stringstream;
}
