// Enough of OpenCL C and SYCL to run generated programs with g++, in the least favourable order that they allow.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <limits>
#include <sys/time.h>
#include <sys/wait.h>
#include <type_traits>
#include <unistd.h>
#include <vector>

#define UNTRACED __attribute__((no_sanitize("thread")))

namespace shim {
[[noreturn]] inline void fail(const char *why) {
    printf("FAILED: %s\n", why);
    fflush(stdout);
    _exit(0);
}

// The work-item that is running, with the fastest dimension first.
inline size_t id[3], whole[3] = {1, 1, 1}, group[3] = {1, 1, 1};

template <class Body> void each_item(Body body) {
    for (int d = 0; d < 3; d++)
        if (whole[d] > 1 << 20 || !group[d] || whole[d] % group[d]) fail("the launch has a wrong size");
    for (id[2] = whole[2]; id[2]--;)
        for (id[1] = whole[1]; id[1]--;)
            for (id[0] = whole[0]; id[0]--;) body();
}

inline bool require_group(std::initializer_list<size_t> sides) {
    int d = sides.size();
    for (size_t side : sides)
        if (--d < 3 && side != group[d] && group[0] * group[1] * group[2] > 1) fail("another group size is required");
    return true;
}

// A loop under `ivdep`. Built with -fsanitize=thread and without its library, each access comes to `touch`.
// With no safelen, no two iterations may meet. With one, stores arrive that many iterations late, as they may.
struct Ivdep {
    struct Cell { char *at; long written, read; };
    struct Store { char *at; long iteration; char value; bool is_held; };
    enum { CELLS = 1 << 18, STORES = 1 << 14 };
    static inline Ivdep *innermost;
    Ivdep *outer;
    char *low, *high;
    long safelen, iteration = 0, stores = 0;
    Cell *cells;
    Store *pending;

    UNTRACED Ivdep(const void *start, size_t bytes, long safelen)
        : outer(innermost), low((char *)start), high(low + bytes), safelen(safelen) {
        cells = (Cell *)calloc(CELLS, sizeof(Cell));
        pending = (Store *)malloc(STORES * sizeof(Store));
        innermost = this;
    }
    UNTRACED ~Ivdep() {
        next();
        iteration += safelen;
        next();
        innermost = outer;
        free(cells), free(pending);
    }
    UNTRACED void next() {
        for (long k = stores; k-- && !pending[k].is_held;) {
            char now = *pending[k].at;
            *pending[k].at = pending[k].value;
            pending[k].value = now, pending[k].is_held = true;
        }
        long kept = 0;
        iteration++;
        for (long k = 0; k < stores; k++)
            if (pending[k].iteration + safelen <= iteration) *pending[k].at = pending[k].value;
            else pending[kept++] = pending[k];
        stores = kept;
    }
    UNTRACED void touch(char *at, size_t size, bool writes) {
        if (at < low || at >= high) return;
        for (size_t k = 0; safelen && writes && k < size && stores < STORES; k++)
            pending[stores++] = {at + k, iteration, at[k], false};
        if (safelen) return;
        size_t slot = (uintptr_t)at / 4 % CELLS;
        while (cells[slot].at && cells[slot].at != at) slot = (slot + 1) % CELLS;
        Cell &cell = cells[slot];
        if ((cell.written && cell.written != iteration) || (writes && cell.read && cell.read != iteration))
            fail("an ivdep is untrue");
        cell.at = at;
        if (writes) cell.written = iteration;
        else if (!cell.read) cell.read = iteration;
    }
};

enum { ELEMENTS = 1 << 15 };
alignas(64) inline char arena[6][ELEMENTS * 8];

template <class T> UNTRACED Ivdep over(T *const &pointer, long safelen) {
    char *at = (char *)pointer;
    if (at < arena[0] || at >= arena[0] + sizeof arena) return Ivdep(at, 1 << 12, safelen);
    return Ivdep(arena[(at - arena[0]) / sizeof arena[0]], sizeof arena[0], safelen);
}
template <class T, size_t N> UNTRACED Ivdep over(T (&array)[N], long safelen) { return Ivdep(array, sizeof array, safelen); }
template <class A> UNTRACED auto over(const A &accessor, long safelen) -> decltype(accessor.size(), Ivdep(0, 0, 0)) {
    return Ivdep(accessor.data, accessor.size() * sizeof *accessor.data, safelen);
}
UNTRACED inline Ivdep everything(long safelen) { return Ivdep(arena, sizeof arena, safelen); }

// Half of the integers come from a few, so that neighbouring iterations often share an index.
template <class T> __attribute__((no_sanitize("thread", "address"))) T *filled(int which, unsigned seed) {
    T *data = (T *)arena[which];
    unsigned state = seed * 7919 + which * 104729 + 1;
    for (int i = 0; i < ELEMENTS; i++) {
        state = state * 1664525 + 1013904223;
        unsigned bits = state >> 12;
        data[i] = std::is_floating_point_v<T> ? T(0.25 + bits % 1024 / 1024.0) : T(bits & 256 ? bits & 255 : bits % 3);
    }
    return data;
}

template <class T> __attribute__((no_sanitize("thread", "address"))) void print(const T *data, size_t count = ELEMENTS) {
    unsigned long hash = 0;
    double weighed = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned long bits = 0;
        __builtin_memcpy(&bits, data + i, sizeof(T));
        hash = hash * 1099511628211 + bits;
        if (i < 512) weighed += data[i] * double(i ? 1 : 100);
    }
    printf(std::is_floating_point_v<T> ? "bits:%lx %.9g\n" : "%lx\n", hash, weighed);
}

// In a process of its own, so that a crash or an endless loop is one result among many.
inline void run(const char *name, int (*program)(int, char **), std::initializer_list<const char *> words) {
    printf("== %s\n", name);
    fflush(stdout);
    if (!fork()) {
        itimerval limit = {{}, {1, 0}};
        setitimer(ITIMER_VIRTUAL, &limit, nullptr);
        program(words.size(), (char **)words.begin());
        fflush(stdout);
        _exit(0);
    }
    int status;
    wait(&status);
    if (status) printf("FAILED: it crashed or hung (%d)\n", status);
}
} // namespace shim

#ifdef __SANITIZE_THREAD__
#define HOOK(name, parameters, size, writes) \
    extern "C" UNTRACED void __tsan_##name parameters { \
        for (auto *loop = shim::Ivdep::innermost; loop; loop = loop->outer) loop->touch(at, size, writes); \
    }
#define HOOKS(n) HOOK(read##n, (char *at), n, false) HOOK(write##n, (char *at), n, true)
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
HOOK(read_range, (char *at, size_t n), n, false) HOOK(write_range, (char *at, size_t n), n, true)
extern "C" UNTRACED void __tsan_init() {}
extern "C" UNTRACED void __tsan_vptr_update(void *, void *) {}
extern "C" UNTRACED unsigned char __tsan_atomic8_load(const unsigned char *at, int) { return *at; }
#endif

#define __kernel
#define __global
#define __local
#define __private
#define __constant const
#define restrict
typedef unsigned char uchar;
using std::max;
using std::min;
inline size_t get_global_id(int d) { return shim::id[d]; }
inline size_t get_local_id(int d) { return shim::id[d] % shim::group[d]; }
inline size_t get_group_id(int d) { return shim::id[d] / shim::group[d]; }
inline size_t get_global_size(int d) { return shim::whole[d]; }
inline size_t get_local_size(int d) { return shim::group[d]; }
inline size_t get_num_groups(int d) { return shim::whole[d] / shim::group[d]; }

namespace sycl {
using std::fabs, std::fmax, std::fmin, std::max, std::min, std::sqrt;
inline constexpr int accelerator_selector_v = 0, no_init = 0;
inline constexpr std::true_type read_only;
inline constexpr std::false_type read_write, write_only;

template <int D = 1> struct range {
    size_t sides[D];
    template <class... T, class = std::enable_if_t<sizeof...(T) == D && (std::is_arithmetic_v<T> && ...)>>
    range(T... given) : sides{size_t(given)...} {}
    size_t operator[](int d) const { return sides[d]; }
    size_t size() const { return sides[0] * (D > 1 ? sides[1 % D] : 1) * (D > 2 ? sides[2 % D] : 1); }
};
template <int D = 1> struct nd_range {
    range<D> whole, group;
    nd_range(range<D> whole, range<D> group) : whole(whole), group(group) {}
    range<D> get_global_range() const { return whole; }
    range<D> get_local_range() const { return group; }
};
template <int D = 1> struct id {
    size_t operator[](int d) const { return shim::id[D - 1 - d]; }
};
template <int D = 1> struct nd_item {
    size_t get_global_id(int d) const { return ::get_global_id(D - 1 - d); }
    size_t get_local_id(int d) const { return ::get_local_id(D - 1 - d); }
    size_t get_group(int d) const { return ::get_group_id(D - 1 - d); }
    size_t get_global_range(int d) const { return ::get_global_size(D - 1 - d); }
    size_t get_local_range(int d) const { return ::get_local_size(D - 1 - d); }
    size_t get_group_range(int d) const { return ::get_num_groups(D - 1 - d); }
};

// It works on a copy of its own, as a device would.
template <class T, int D = 1> struct buffer {
    T *host, *data;
    range<D> shape;
    bool is_written = false, is_exact = false;
    size_t reach = 0;
    buffer(const T *from, range<D> shape) : host((T *)from), data(nullptr), shape(shape) {
        if (shape.size() > 1 << 24) shim::fail("a buffer has a wrong size");
        data = (T *)malloc(shape.size() * sizeof(T));
        if (shape.size()) memcpy((void *)data, from, shape.size() * sizeof(T));
    }
    buffer(const buffer &) = delete;
    ~buffer() {
        if (is_exact && reach < shape.size()) shim::fail("a buffer is longer than what the loop touches");
        if (is_written && shape.size()) memcpy((void *)host, data, shape.size() * sizeof(T));
        free(data);
    }
    size_t size() const { return shape.size(); }
};

struct handler;
template <class T, int D> struct accessor {
    T *data;
    size_t sides[3], *reach = nullptr;
    template <class U, class Mode, class... More>
    accessor(buffer<U, D> &from, handler &, Mode, More...) : data(from.data), reach(&from.reach) {
        for (int d = 0; d < D; d++) sides[d] = from.shape[d];
        from.is_written |= !Mode::value;
    }
    accessor(T *data, const size_t *given) : data(data), sides{given[0], given[1]} {}
    decltype(auto) operator[](size_t i) const {
        if (reach && i >= *reach) *reach = i + 1;
        if constexpr (D == 1) return (data[i]);
        else return accessor<T, D - 1>(data + i * sides[1] * (D > 2 ? sides[2] : 1), sides + 1);
    }
    size_t size() const { return sides[0]; }
};
template <class U, int D, class Mode, class... More>
accessor(buffer<U, D> &, handler &, Mode, More...) -> accessor<std::conditional_t<Mode::value, const U, U>, D>;

#define COMBINER(name, start, result) \
    template <class = void> struct name { \
        template <class T> static T identity() { return start; } \
        template <class T> static T combine(T a, T b) { return result; } \
    };
COMBINER(plus, 0, a + b) COMBINER(multiplies, 1, a * b) COMBINER(bit_and, ~T(0), a & b)
COMBINER(bit_or, 0, a | b) COMBINER(bit_xor, 0, a ^ b)
COMBINER(minimum, std::numeric_limits<T>::max(), b < a ? b : a)
COMBINER(maximum, std::numeric_limits<T>::lowest(), b > a ? b : a)
template <class T, class Combiner> struct reducer {
    T *total;
    T identity() const { return Combiner::template identity<T>(); }
    void combine(T term) { *total = Combiner::combine(*total, term); }
};
template <class T, class Combiner> reducer<T, Combiner> reduction(buffer<T> &total, handler &, Combiner) {
    total.is_written = true;
    return {total.data};
}

struct handler {
    void wait() {}
    template <class Name = void, class Kernel> handler single_task(const Kernel &kernel) { return kernel(), *this; }
    template <class Name = void, int D, class Kernel> handler parallel_for(nd_range<D> items, const Kernel &kernel) {
        size(items.whole, shim::whole), size(items.group, shim::group);
        return shim::each_item([&] { kernel(nd_item<D>()); }), *this;
    }
    template <class Name = void, int D, class Kernel, class... R> handler run(range<D> items, const Kernel &kernel, R... totals) {
        size(items, shim::whole), size(range<1>(1), shim::group);
        return shim::each_item([&] { kernel(id<D>(), totals...); }), *this;
    }
    template <int D, class K> handler parallel_for(range<D> items, const K &k) { return run(items, k); }
    template <int D, class A, class K> handler parallel_for(range<D> items, A a, const K &k) { return run(items, k, a); }
    template <int D, class A, class B, class K> handler parallel_for(range<D> items, A a, B b, const K &k) {
        return run(items, k, a, b);
    }
    template <int D> static void size(range<D> given, size_t *sides) {
        for (int d = 0; d < 3; d++) sides[d] = d < D ? given[D - 1 - d] : 1;
    }
};
struct queue : handler {
    queue(int = 0) {}
    template <class Group> handler submit(Group commands) { return commands((handler &)*this), *this; }
};
} // namespace sycl
