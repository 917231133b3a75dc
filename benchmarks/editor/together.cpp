#include <sycl/sycl.hpp>

void norms(sycl::queue &q, const float *in, float *out, double *sums, int n)
{
// REPEAT
    q.single_task<class NormCOPY>([=] {
        double sum = 0;
        for (int i = 0; i < n; i++) {
            out[i] = in[16 * i] * 0.1f; // edited
            sum += out[i];
        }
        sums[0] = sum;
    });

// REPEAT
}
