// Copies the field in and back at every step, though only the kernel changes it.
#include <CL/cl2.hpp>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>

int main(int argc, char **argv) {
    int n = 1 << 22;
    if (argc > 1)
        n = std::atoi(argv[1]);
    std::vector<float> field(n, 1.0f);

    std::ifstream file("damp.aocx", std::ios::binary);
    std::vector<unsigned char> image((std::istreambuf_iterator<char>(file)), std::istreambuf_iterator<char>());
    cl::Context context(CL_DEVICE_TYPE_ACCELERATOR);
    cl::Program program(context, context.getInfo<CL_CONTEXT_DEVICES>(), {image});
    program.build();
    cl::CommandQueue queue(context);
    cl::Buffer on_device(context, CL_MEM_READ_WRITE, n * sizeof(float));
    cl::Kernel damp(program, "damp");
    damp.setArg(0, on_device);
    damp.setArg(1, n);

    for (int step = 0; step < 1000; step++) {
        queue.enqueueWriteBuffer(on_device, CL_TRUE, 0, n * sizeof(float), field.data());
        queue.enqueueNDRangeKernel(damp, cl::NullRange, cl::NDRange(1));
        queue.enqueueReadBuffer(on_device, CL_TRUE, 0, n * sizeof(float), field.data());
    }
    std::cout << field[0] << "\n";
}
