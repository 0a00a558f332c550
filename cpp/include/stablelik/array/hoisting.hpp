// Data that repeat under many draws of the parameters: they are converted and checked, and what
// depends on them alone is worked out, once for each record. The results keep their bits.
#pragma once

#include <memory>
#include <new>

#include "stablelik/array/map.hpp"

namespace stablelik::STABLELIK_TARGET {

/// A job that reads its data, and their terms, from columns computed beforehand.
class HoistedJob {
 public:
  /// The job to run in place of `job`: itself, where hoisting does not pay or the data are bad.
  Job prepare(const Job& job) noexcept {
    const Hoisting& parts = *job.kernel->hoisting;
    const int data = parts.terms.inputs, columns = data + parts.terms.outputs;
    std::size_t period = 1;
    for (int i = 0; i < data; ++i) {
      if (job.inputs[i].period() > period) period = job.inputs[i].period();
    }
    if (period > most_records || job.records / least_draws < period + block_size) return job;

    // Each column goes on into the next draws, so that a block lies in it wherever it starts.
    const std::size_t length = pieces(period + block_size, block_size) * block_size;
    const std::size_t spacing = length + Line::size;
    lines_.reset(new (std::nothrow) Line[spacing / Line::size * static_cast<std::size_t>(columns)]);
    if (lines_ == nullptr) return job;
    const auto column = [&](int i) {
      return reinterpret_cast<double*>(lines_.get()) + static_cast<std::size_t>(i) * spacing;
    };
    Output outputs[max_outputs];
    for (int i = 0; i < columns; ++i) outputs[i].data = column(i);
    for (int i = 0; i < data; ++i) copy(job.inputs[i], length, column(i));
    if (!map({&parts.terms, job.inputs, length}, outputs + data).ok()) return job;

    for (int i = 0; i < parts.rest.inputs; ++i) {
      if (i >= data && i < job.kernel->inputs) {
        inputs_[i] = job.inputs[i];
      } else {
        const int at = i < data ? i : data + (i - job.kernel->inputs);
        inputs_[i].cycle_through(column(at), period, job.records / period);
      }
    }
    Job hoisted = job;
    hoisted.kernel = &parts.rest;
    hoisted.inputs = inputs_;
    return hoisted;
  }

 private:
  static constexpr std::size_t least_draws = 8;
  /// It keeps the columns to some tens of megabytes.
  static constexpr std::size_t most_records = 1 << 20;

  struct alignas(64) Line {
    static constexpr std::size_t size = 8;
    double values[size];
  };

  static void copy(const Operand& operand, std::size_t length, double* column) noexcept {
    const Scratch<Reader> reader;
    for (std::size_t start = 0; start < length; start += block_size) {
      ::memcpy(column + start, reader->read(operand, start, block_size, block_size),
               block_size * sizeof(double));
    }
  }

  std::unique_ptr<Line[]> lines_;
  Operand inputs_[max_inputs];
};

/// Returns driver(job), as `map` or `total` would, hoisting where the kernel and the shapes allow.
template <class Driver>
JobStatus with_hoisting(const Job& job, const Driver& driver) {
  if (job.kernel->hoisting == nullptr || job.records < chunk_size) return driver(job);
  const DefaultArithmetic arithmetic;
  const Scratch<HoistedJob> hoisted;
  JobStatus status = driver(hoisted->prepare(job));
  // The weights still count as the input after the job's own.
  if (status.violation.input > job.kernel->inputs) status.violation.input = job.kernel->inputs;
  return status;
}

}  // namespace stablelik::STABLELIK_TARGET
