#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;

extern "C" __global__ void put_to_neighbour(int *inbox) {
    const int me = rocshmem_my_pe();
    rocshmem_int_p(inbox, 100 + me, (me + 1) % rocshmem_n_pes());
    rocshmem_quiet();
}

// Each of these returns a hipError_t.

extern "C" int ring_use_gpu(int index) { return hipSetDevice(index); }

extern "C" int ring_send(int *inbox) {
    put_to_neighbour<<<1, 1>>>(inbox);
    const hipError_t launch = hipGetLastError();
    return launch != hipSuccess ? launch : hipDeviceSynchronize();
}

extern "C" int ring_read(const int *inbox, int *value) {
    return hipMemcpy(value, inbox, sizeof *value, hipMemcpyDefault);
}
