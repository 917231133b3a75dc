// Khronos's C++ bindings (cl.hpp, cl2.hpp and opencl.hpp), over the C API of api.hpp.

namespace cl {
typedef size_t size_type;
typedef std::string string;
template <class T> using vector = std::vector<T>;

#define __WRAPS(Name, Handle) \
    Handle handle; \
    Handle &operator()() { return handle; } \
    Handle get() const { return handle; }
#define __OF_NO_CONCERN(Name, Handle) \
    __WRAPS(Name, Handle) \
    template <class... A> Name(A... given) { __succeed_all(given...); }
void __succeed_all() {}
template <class... A> void __succeed_all(cl_int *status, A... rest) { __succeed(status); }
template <class F, class... A> void __succeed_all(F, A... rest) { __succeed_all(rest...); }

struct Device { __OF_NO_CONCERN(Device, cl_device_id) };
struct Platform {
    __OF_NO_CONCERN(Platform, cl_platform_id)
    static cl_int get(std::vector<Platform> *list) { list->resize(__one()); return 0; }
    cl_int getDevices(cl_device_type, std::vector<Device> *list) const { list->resize(__one()); return 0; }
};
struct Context {
    __OF_NO_CONCERN(Context, cl_context)
    template <int what> std::vector<Device> getInfo() const { return std::vector<Device>(__one()); }
};
struct Program {
    __OF_NO_CONCERN(Program, cl_program)
    typedef __unknown Binaries, Sources;
    template <class... A> cl_int build(A...) const { return 0; }
};
struct Event {
    __WRAPS(Event, cl_event)
    Event(cl_event own = 0) : handle(own) {}
    cl_int wait() const { return clWaitForEvents(1, &handle); }
    static cl_int waitForEvents(const std::vector<Event> &list) {
        return clWaitForEvents(list.size(), (cl_event *)list.data());
    }
};
cl_int WaitForEvents(const std::vector<Event> &list) { return Event::waitForEvents(list); }

struct NDRange {
    size_t sides[3];
    cl_uint count;
    NDRange() : count(0) {}
    NDRange(size_t x) : count(1) { sides[0] = x; }
    NDRange(size_t x, size_t y) : count(2) { sides[0] = x; sides[1] = y; }
    NDRange(size_t x, size_t y, size_t z) : count(3) { sides[0] = x; sides[1] = y; sides[2] = z; }
    size_t operator[](int axis) const { return sides[axis]; }
};
NDRange NullRange;

struct Buffer {
    __WRAPS(Buffer, cl_mem)
    Buffer(cl_mem own = 0) : handle(own) {}
    Buffer(Context, cl_mem_flags flags, size_t size, const void *host = 0, cl_int *status = 0)
        : handle(clCreateBuffer(0, flags, size, host, status)) {}
    Buffer(cl_mem_flags flags, size_t size, const void *host = 0, cl_int *status = 0)
        : handle(clCreateBuffer(0, flags, size, host, status)) {}
    template <class Owner, class T> Buffer(Owner, T *first, T *last, bool, bool = false, cl_int *status = 0)
        : handle(clCreateBuffer(0, CL_MEM_COPY_HOST_PTR, (last - first) * sizeof(T), first, status)) {}
    template <class T> Buffer(T *first, T *last, bool, bool = false, cl_int *status = 0)
        : handle(clCreateBuffer(0, CL_MEM_COPY_HOST_PTR, (last - first) * sizeof(T), first, status)) {}
    Buffer createSubBuffer(cl_mem_flags flags, cl_buffer_create_type, const void *region, cl_int *status = 0) {
        return clCreateSubBuffer(handle, flags, 0, region, status);
    }
};
typedef Buffer Memory;
struct LocalSpaceArg { size_t size; };
LocalSpaceArg Local(size_t size) { LocalSpaceArg made; made.size = size; return made; }

struct Kernel {
    __WRAPS(Kernel, cl_kernel)
    Kernel(cl_kernel own = 0) : handle(own) {}
    Kernel(Program, std::string name, cl_int *status = 0) : handle(clCreateKernel(0, name.text, status)) {}
    template <class T> cl_int setArg(cl_uint at, T value) { return clSetKernelArg(handle, at, sizeof(T), &value); }
    cl_int setArg(cl_uint at, LocalSpaceArg local) { return clSetKernelArg(handle, at, local.size, 0); }
    cl_int setArg(cl_uint at, size_t size, const void *value) { return clSetKernelArg(handle, at, size, value); }
};

#define __LIST const std::vector<Event> *list = 0, Event *event = 0
#define __PASSED list ? list->size() : 0, list ? (cl_event *)list->data() : 0, (cl_event *)event
enum class QueueProperties { None = 0, OutOfOrder = 1, Profiling = 2 };
struct CommandQueue {
    __WRAPS(CommandQueue, cl_command_queue)
    CommandQueue(cl_command_queue own = 0) : handle(own) {}
    CommandQueue(Context, Device, cl_command_queue_properties flags = 0, cl_int *status = 0)
        : handle(clCreateCommandQueue(0, 0, flags, status)) {}
    CommandQueue(Context, cl_command_queue_properties flags = 0, cl_int *status = 0)
        : handle(clCreateCommandQueue(0, 0, flags, status)) {}
    static CommandQueue getDefault(cl_int *status = 0) { __succeed(status); return __runtime_queue(true, 0); }
    cl_int enqueueWriteBuffer(Buffer to, cl_bool blocks, size_t offset, size_t size, const void *host, __LIST) const {
        return clEnqueueWriteBuffer(handle, to.handle, blocks, offset, size, host, __PASSED);
    }
    cl_int enqueueReadBuffer(Buffer from, cl_bool blocks, size_t offset, size_t size, void *host, __LIST) const {
        return clEnqueueReadBuffer(handle, from.handle, blocks, offset, size, host, __PASSED);
    }
    cl_int enqueueCopyBuffer(Buffer from, Buffer to, size_t, size_t offset, size_t size, __LIST) const {
        return clEnqueueCopyBuffer(handle, from.handle, to.handle, 0, offset, size, __PASSED);
    }
    template <class T> cl_int enqueueFillBuffer(Buffer to, T, size_t offset, size_t size, __LIST) const {
        return clEnqueueFillBuffer(handle, to.handle, 0, 0, offset, size, __PASSED);
    }
    void *enqueueMapBuffer(Buffer of, cl_bool blocks, cl_map_flags flags, size_t offset, size_t size, __LIST,
                           cl_int *status = 0) const {
        return clEnqueueMapBuffer(handle, of.handle, blocks, flags, offset, size, __PASSED, status);
    }
    cl_int enqueueUnmapMemObject(Buffer of, void *host, __LIST) const {
        return clEnqueueUnmapMemObject(handle, of.handle, host, __PASSED);
    }
    cl_int enqueueNDRangeKernel(Kernel kernel, NDRange, NDRange whole, NDRange group = NullRange, __LIST) const {
        return clEnqueueNDRangeKernel(handle, kernel.handle, whole.count, 0, whole.sides,
                                      group.count ? group.sides : 0, __PASSED);
    }
    cl_int enqueueTask(Kernel kernel, __LIST) const { return clEnqueueTask(handle, kernel.handle, __PASSED); }
    cl_int enqueueMarkerWithWaitList(__LIST) const { return clEnqueueMarkerWithWaitList(handle, __PASSED); }
    cl_int enqueueBarrierWithWaitList(__LIST) const { return clEnqueueBarrierWithWaitList(handle, __PASSED); }
    cl_int enqueueBarrier() const { return clEnqueueBarrier(handle); }
    cl_int flush() const { return 0; }
    cl_int finish() const { return clFinish(handle); }
};
cl_int finish() { return CommandQueue::getDefault().finish(); }

template <class T> cl_int copy(CommandQueue queue, T *first, T *last, Buffer to) {
    return queue.enqueueWriteBuffer(to, true, 0, (last - first) * sizeof(T), first);
}
template <class T> cl_int copy(CommandQueue queue, Buffer from, T *first, T *last) {
    return queue.enqueueReadBuffer(from, true, 0, (last - first) * sizeof(T), first);
}
template <class T> cl_int copy(T *first, T *last, Buffer to) { return copy(CommandQueue::getDefault(), first, last, to); }
template <class T> cl_int copy(Buffer from, T *first, T *last) {
    return copy(CommandQueue::getDefault(), from, first, last);
}

struct EnqueueArgs {
    CommandQueue queue;
    std::vector<Event> after;
    NDRange whole, group;
    EnqueueArgs(NDRange all, NDRange part = NullRange) : queue(CommandQueue::getDefault()), whole(all), group(part) {}
    EnqueueArgs(CommandQueue own, NDRange all, NDRange part = NullRange) : queue(own), whole(all), group(part) {}
    EnqueueArgs(CommandQueue own, NDRange, NDRange all, NDRange part) : queue(own), whole(all), group(part) {}
    EnqueueArgs(CommandQueue own, Event event, NDRange all, NDRange part = NullRange)
        : queue(own), whole(all), group(part) { after.push_back(event); }
    EnqueueArgs(CommandQueue own, std::vector<Event> list, NDRange all, NDRange part = NullRange)
        : queue(own), after(list), whole(all), group(part) {}
};
template <class... T> struct KernelFunctor {
    Kernel kernel;
    KernelFunctor(Kernel own) : kernel(own) {}
    KernelFunctor(Program program, std::string name, cl_int *status = 0) : kernel(program, name, status) {}
    Kernel getKernel() { return kernel; }
    template <class... A> Event operator()(EnqueueArgs launch, A... given) {
        cl_uint at = 0;
        (kernel.setArg(at++, (T)given), ...);
        Event event;
        launch.queue.enqueueNDRangeKernel(kernel, NullRange, launch.whole, launch.group, &launch.after, &event);
        return event;
    }
};
template <class... T> using make_kernel = KernelFunctor<T...>;
namespace compatibility { template <class... T> using make_kernel = KernelFunctor<T...>; }
}
