// Intel's AOCLUtils, as api.hpp has the C API.

namespace aocl_utils {
template <class T> struct scoped_array {
    T *elements;
    scoped_array() : elements(0) {}
    scoped_array(T *own) : elements(own) {}
    scoped_array(size_t count) : elements(new T[count]) {}
    scoped_array(cl_context, size_t count) : elements(new T[count]) {}
    T *get() const { return elements; }
    T *release() { return elements; }
    operator T *() const { return elements; }
    T &operator*() const { return *elements; }
    T &operator[](size_t at) const { return elements[at]; }
    void operator=(T *own) { elements = own; }
    void reset() { elements = 0; }
    void reset(T *own) { elements = own; }
    void reset(size_t count) { elements = new T[count]; }
    void reset(cl_context, size_t count) { elements = new T[count]; }
};
template <class T> using scoped_ptr = scoped_array<T>;
template <class T> using scoped_aligned_ptr = scoped_array<T>;
template <class T> using scoped_SVM_aligned_ptr = scoped_array<T>;

struct Options {
    int unused;
    template <class... A> Options(A...) {}
    template <class N> bool has(N) const { return __runtime_option(); }
    template <class T = std::string, class N> T get(N) const { T unknown = input(); return unknown; }
    template <class N> size_t getNonOptionCount() const { return __runtime_option(); }
};

void *alignedMalloc(size_t size) { return malloc(size); }
bool setCwdToExeDir() { return true; }
cl_platform_id findPlatform(const char *) { return (cl_platform_id)malloc(1); }
cl_device_id *getDevices(cl_platform_id, cl_device_type, cl_uint *count) {
    cl_device_id *list = new cl_device_id[1];
    __list_one(list, count);
    return list;
}
}
