// A kernel's outputs for every record.
#pragma once

#include "stablelik/array/job.hpp"
#include "stablelik/array/threads.hpp"

namespace stablelik::STABLELIK_TARGET {

/// Where an output goes. With null `data` it is not wanted.
struct Output {
  void* data = nullptr;
  std::ptrdiff_t stride = sizeof(double);
  bool single_precision = false;
};

template <class T>
void write_strided(const double* source, std::size_t count, char* target,
                   std::ptrdiff_t stride) noexcept {
  const auto copy = [&](auto step) {
    for (std::size_t i = 0; i < count; ++i) {
      const T element = static_cast<T>(source[i]);
      ::memcpy(target + static_cast<std::ptrdiff_t>(i) * step, &element, sizeof element);
    }
  };
  if (std::is_same_v<T, double> && stride == sizeof(T)) {
    ::memcpy(target, source, count * sizeof(T));
    return;
  }
  if (stride == sizeof(T)) return copy(std::integral_constant<std::ptrdiff_t, sizeof(T)>());
  copy(stride);
}

/// Fills job.kernel->outputs outputs. Without `threaded`, blocks are read and written in order.
inline JobStatus map(const Job& job, const Output* outputs, bool threaded = true) noexcept {
  SharedStatus status;
  const auto map_chunk = [&](std::size_t chunk) {
    const Scratch<BlockRunner> runner(job, status);
    const std::size_t end = at_most((chunk + 1) * chunk_size, job.records);
    for (std::size_t start = chunk * chunk_size; start < end; start += block_size) {
      if (status.stops_before(start)) return;
      const std::size_t count = at_most(end - start, block_size);
      char* targets[max_outputs];
      double* columns[max_outputs];
      for (int i = 0; i < job.kernel->outputs; ++i) {
        const Output& output = outputs[i];
        columns[i] = runner->scratch(i);
        targets[i] = static_cast<char*>(output.data);
        if (targets[i] == nullptr) continue;
        targets[i] += static_cast<std::ptrdiff_t>(start) * output.stride;
        if (!output.single_precision && output.stride == sizeof(double) &&
            runner->padded(count) == count) {
          columns[i] = reinterpret_cast<double*>(targets[i]);
          targets[i] = nullptr;
        }
      }
      runner->run(start, count, columns);
      for (int i = 0; i < job.kernel->outputs; ++i) {
        if (targets[i] == nullptr) continue;
        const auto write =
            outputs[i].single_precision ? write_strided<float> : write_strided<double>;
        write(columns[i], count, targets[i], outputs[i].stride);
      }
    }
  };
  parallel_for(pieces(job.records, chunk_size), map_chunk,
               threaded && job.records >= threaded_size);
  return status.first();
}

}  // namespace stablelik::STABLELIK_TARGET
