// A class keeps a matrix on the device, and multiplies vectors by it. Usage: host [-n rows] [-i iterations]
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/cl2.hpp>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>
#include <vector>

namespace linear {

struct Settings {
    unsigned rows = 192;
    int iterations = 150;
};

template <typename T>
class DeviceMatrix {
public:
    DeviceMatrix(const cl::Context &context, const cl::Program &program, unsigned rows, unsigned columns)
        : rows_(rows), columns_(columns), queue_(context), kernel_(program, "multiply"),
          matrix_(context, CL_MEM_READ_ONLY, sizeof(T) * rows * columns),
          x_(context, CL_MEM_READ_ONLY, sizeof(T) * columns), y_(context, CL_MEM_WRITE_ONLY, sizeof(T) * rows) {
        kernel_.setArg(0, matrix_);
        kernel_.setArg(1, x_);
        kernel_.setArg(2, y_);
        kernel_.setArg(3, rows_);
        kernel_.setArg<cl_uint>(4, columns_);
    }

    void assign(const std::vector<T> &values) {
        queue_.enqueueWriteBuffer(matrix_, CL_TRUE, 0, values.size() * sizeof(T), values.data());
    }

    std::vector<T> operator*(const std::vector<T> &x) {
        std::vector<T> y(rows_);
        std::vector<cl::Event> computed(1);
        queue_.enqueueWriteBuffer(x_, CL_FALSE, 0, sizeof(T) * columns_, x.data());
        queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, cl::NDRange(1), cl::NDRange(1), nullptr, &computed[0]);
        queue_.enqueueReadBuffer(y_, CL_TRUE, 0, sizeof(T) * y.size(), y.data(), &computed);
        return y;
    }

private:
    unsigned rows_, columns_;
    cl::CommandQueue queue_;
    cl::Kernel kernel_;
    cl::Buffer matrix_, x_, y_;
};

float normalize(std::vector<float> &x) {
    float largest = *std::max_element(x.begin(), x.end());
    for (float &each : x)
        each /= largest;
    return largest;
}

}  // namespace linear

static linear::Settings parse(int argc, char *argv[]) {
    linear::Settings settings;
    int option;
    while ((option = getopt(argc, argv, "n:i:")) != -1) {
        switch (option) {
        case 'n': settings.rows = std::stoul(optarg); break;
        case 'i': settings.iterations = std::stoi(optarg); break;
        default: exit(2);
        }
    }
    return settings;
}

int main(int argc, char *argv[]) {
    const linear::Settings settings = parse(argc, argv);
    const unsigned n = settings.rows;

    std::vector<cl::Platform> platforms;
    std::vector<cl::Device> devices;
    cl::Platform::get(&platforms);
    platforms.front().getDevices(CL_DEVICE_TYPE_ALL, &devices);
    cl::Context context(devices);
    std::ifstream file("kernels.aocx", std::ios::binary);
    std::vector<unsigned char> image((std::istreambuf_iterator<char>(file)), std::istreambuf_iterator<char>());
    cl::Program program(context, devices, {image});
    if (program.build() != CL_SUCCESS)
        return 1;

    linear::DeviceMatrix<float> matrix(context, program, n, n);
    matrix.assign(std::vector<float>(n * n, 0.5f));

    std::vector<float> x(n, 1.0f);
    float eigenvalue = 0;
    for (int i = 0; i < settings.iterations; ++i) {
        x = matrix * x;
        eigenvalue = linear::normalize(x);
    }
    std::cout << eigenvalue << "\n";
    return std::abs(eigenvalue - 0.5f * n) > 1e-3f;
}
