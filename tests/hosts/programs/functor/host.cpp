// The C++ bindings at their shortest: functors, buffers made from iterators, and cl::copy.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include <fstream>
#include <iostream>
#include <iterator>
#include <numeric>
#include <vector>

constexpr size_t kLength = 8192;
constexpr size_t kGroup = 128;

int main() {
    try {
        cl::Context context(CL_DEVICE_TYPE_ACCELERATOR);
        cl::CommandQueue queue(context);

        std::ifstream file("kernels.aocx", std::ios::binary);
        cl::Program::Binaries binaries{{std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>()}};
        cl::Program program(context, context.getInfo<CL_CONTEXT_DEVICES>(), binaries);
        program.build();

        cl::KernelFunctor<float, cl::Buffer, cl::Buffer> axpy(program, "axpy");
        auto group_sums = cl::KernelFunctor<cl::Buffer, cl::LocalSpaceArg, cl::Buffer>(program, "group_sums");

        std::vector<float> x(kLength, 1.0f), y(x.size(), 2.0f), sums(kLength / kGroup);
        cl::Buffer d_x(context, x.begin(), x.end(), true);
        cl::Buffer d_y(context, y.begin(), y.end(), false);
        cl::Buffer d_sums(context, CL_MEM_WRITE_ONLY, sizeof(float) * sums.size());

        for (float a : {1.0f, 2.0f, 4.0f})
            axpy(cl::EnqueueArgs(queue, cl::NDRange(x.size())), a, d_x, d_y);
        group_sums(cl::EnqueueArgs(queue, cl::NDRange(kLength), cl::NDRange(kGroup)), d_y,
                   cl::Local(kGroup * sizeof(float)), d_sums)
            .wait();
        cl::copy(queue, d_sums, sums.begin(), sums.end());

        float total = std::accumulate(sums.begin(), sums.end(), 0.0f);
        std::cout << total << std::endl;
        return total != 9.0f * kLength;
    } catch (const cl::Error &error) {
        std::cerr << error.what() << ": " << error.err() << std::endl;
        return 1;
    }
}
