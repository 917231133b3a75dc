// Device allocations: each batch is copied in, streamed through a pipe, and copied out.
#include <sycl/ext/intel/fpga_extensions.hpp>
#include <sycl/sycl.hpp>

#include <iostream>
#include <vector>

class Feed;
class Accumulate;
using Values = sycl::ext::intel::pipe<class ValuesId, int, 16>;

constexpr size_t kBatch = 1 << 12;
constexpr size_t kTotal = 10 * kBatch;

sycl::event feed(sycl::queue &q, const int *in, size_t count, sycl::event copied) {
    return q.submit([&](sycl::handler &h) {
        h.depends_on(copied);
        h.single_task<Feed>([=] {
            for (size_t i = 0; i < count; i++) Values::write(in[i]);
        });
    });
}

int main() {
    sycl::queue q{sycl::ext::intel::fpga_emulator_selector_v};

    std::vector<int> input(kTotal, 1);
    std::vector<long> output(kTotal);
    int *in = sycl::malloc_device<int>(kBatch, q);
    long *out = static_cast<long *>(sycl::malloc_device(kBatch * sizeof(long), q));
    if (in == nullptr || out == nullptr) {
        std::cerr << "no memory\n";
        return 1;
    }

    int scale = 3;
    for (size_t first = 0; first < input.size(); first += kBatch) {
        auto copied = q.memcpy(in, input.data() + first, kBatch * sizeof(int));
        feed(q, in, kBatch, copied);
        auto summed = q.single_task<Accumulate>([=] {
            long sum = 0;
            for (size_t i = 0; i < kBatch; i++) out[i] = sum += scale * Values::read();
        });
        q.copy(out, &output[first], kBatch, summed).wait();
    }
    q.wait();
    sycl::free(in, q);
    sycl::free(out, q);

    bool passed = output.back() == scale * long(kBatch);
    std::cout << (passed ? "PASSED" : "FAILED") << "\n";
    return passed ? 0 : 1;
}
