// Buffers: the signal stays on the device while it is smoothed, and the host looks at each round's peak.
#include <sycl/ext/intel/fpga_extensions.hpp>
#include <sycl/sycl.hpp>

#include <iostream>
#include <vector>

using namespace sycl;

template <int pass> class Smooth;
class Peak;

constexpr int kRounds = 12;

template <int pass>
void smooth(queue &q, buffer<float> &from, buffer<float> &to, int n) {
    q.submit([&](handler &h) {
        accessor in(from, h, read_only);
        accessor out(to, h, write_only, no_init);
        h.parallel_for<Smooth<pass>>(nd_range<1>(n, 64), [=](nd_item<1> item) {
            int i = item.get_global_id(0);
            out[i] = 0.5f * (in[i] + in[(i + 1) % n]);
        });
    });
}

int main(int argc, char *argv[]) {
    int n = 2048;
    if (argc > 1) n = std::stoi(argv[1]);

    std::vector<float> signal(n, 0.0f);
    signal[n / 2] = 1.0f;
    float last = 1.0f;

    queue q(ext::intel::fpga_emulator_selector_v);
    {
        buffer<float> signal_buffer(signal.data(), range<1>(signal.size()));
        buffer<float> scratch{range<1>(n)};
        buffer<float> peak{range<1>(1)};

        for (int round = 0; round < kRounds; round++) {
            smooth<0>(q, signal_buffer, scratch, n);
            smooth<1>(q, scratch, signal_buffer, n);
            q.submit([&](handler &h) {
                auto in = signal_buffer.get_access<access::mode::read>(h);
                auto out = peak.get_access<access::mode::discard_write>(h);
                h.single_task<Peak>([=]() [[intel::kernel_args_restrict]] {
                    float highest = 0;
                    for (int i = 0; i < n; i++) highest = sycl::fmax(highest, in[i]);
                    out[0] = highest;
                });
            });
            host_accessor seen(peak, read_only);
            last = seen[0];
            std::cout << round << ": " << last << "\n";
        }
    }
    return !(last < 0.5f && signal[n / 2 - kRounds] == last);
}
