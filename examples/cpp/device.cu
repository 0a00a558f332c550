// The scalar functions as CUDA device code: a thread for each BQL record.
//
//   nvcc -std=c++17 -fmad=false -I cpp/include examples/cpp/device.cu
#include <cmath>
#include <cstdio>
#include <stablelik/stablelik.hpp>

namespace sl = stablelik;

__host__ __device__ double bql_term(double prediction) {
  return sl::censored::pointwise<sl::Normal>(-INFINITY, 0.01, prediction, 0.01);
}

__global__ void bql_terms(int n, const double* prediction, double* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = bql_term(prediction[i]);
}

int main() {
  constexpr int n = 1000;
  double* prediction = nullptr;
  if (const cudaError_t error = cudaMallocManaged(&prediction, 2 * n * sizeof(double))) {
    std::printf("no GPU: %s\n", cudaGetErrorString(error));
    return 77;
  }
  double* out = prediction + n;
  for (int i = 0; i < n; ++i) prediction[i] = 0.001 * i;
  bql_terms<<<(n + 255) / 256, 256>>>(n, prediction, out);
  if (cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess) return 1;

  int wrong = 0;
  for (int i = 0; i < n; ++i) wrong += !(std::fabs(out[i] / bql_term(prediction[i]) - 1) < 1e-14);
  std::printf("log P(BQL) at a prediction of 0.41: %.10f; %d differ from the CPU's\n", out[410],
              wrong);
  cudaFree(prediction);
  return wrong != 0;
}
