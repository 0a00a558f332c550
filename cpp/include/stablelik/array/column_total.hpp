// The sums of the columns of a matrix whose rows are contiguous. It takes the steps of total.hpp,
// and so gives its bits, but for a strip of columns side by side, reading memory in order.
#pragma once

#include "stablelik/array/job.hpp"
#include "stablelik/array/partial.hpp"
#include "stablelik/array/threads.hpp"

namespace stablelik::STABLELIK_TARGET {

class StripTotals {
 public:
  static constexpr std::size_t width = 256;

  /// The `count` <= width columns from `first`.
  StripTotals(const Job& job, std::size_t columns, std::size_t first, std::size_t count) noexcept
      : job_(job),
        columns_(columns),
        rows_(job.records / columns),
        first_(first),
        count_(count),
        padded_(pieces(count, job.kernel->lanes) * job.kernel->lanes) {}

  void run(double* sums) noexcept {
    Partial totals[width] = {};
    for (std::size_t chunk = 0; chunk < rows_; chunk += chunk_size) {
      const Sums& partials = sum_chunk(chunk, at_most(rows_ - chunk, chunk_size));
      for (std::size_t i = 0; i < count_; ++i) {
        const Partial partial = normalized({partials.sums[i], partials.errors[i]});
        totals[i] = chunk == 0 ? partial : combined(totals[i], partial);
      }
    }
    bool any_nan = false;
    for (std::size_t i = 0; i < count_; ++i) {
      sums[i] = totals[i].sum;
      any_nan |= is_nan(sums[i]);
    }
    if (any_nan) replace_nan_by_plain_sums(sums);
  }

 private:
  struct Sums {
    alignas(64) double sums[width + 8];
    double errors[width];
  };

  const double* row(std::size_t index) noexcept {
    return reader_.read(job_.inputs[0], index * columns_ + first_, count_, padded_);
  }
  void clear(Sums& running) const noexcept {
    ::memset(running.sums, 0, padded_ * sizeof(double));
    ::memset(running.errors, 0, padded_ * sizeof(double));
  }
  void add(Sums& running, const double* terms, const double* errors = nullptr) const noexcept {
    job_.summation->add_each(running.sums, running.errors, terms, errors, padded_);
  }

  const Sums& sum_chunk(std::size_t start, std::size_t length) noexcept {
    if (length <= block_size) return sum_block(start, length);
    clear(chunk_);
    for (std::size_t done = 0; done < length; done += block_size) {
      const Sums& block = sum_block(start + done, at_most(length - done, block_size));
      add(chunk_, block.sums, block.errors);
    }
    return chunk_;
  }

  const Sums& sum_block(std::size_t start, std::size_t length) noexcept {
    const std::size_t dealt = length - length % accumulators;
    const std::size_t lanes = dealt > 0 ? accumulators : 1;
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      clear(lanes_[lane]);
      for (std::size_t i = lane; i < dealt; i += accumulators) add(lanes_[lane], row(start + i));
    }
    for (std::size_t half = lanes / 2; half > 0; half /= 2) {
      for (std::size_t i = 0; i < half; ++i) {
        add(lanes_[i], lanes_[half + i].sums, lanes_[half + i].errors);
      }
    }
    for (std::size_t i = dealt; i < length; ++i) add(lanes_[0], row(start + i));
    return lanes_[0];
  }

  void replace_nan_by_plain_sums(double* sums) noexcept {
    clear(chunk_);
    for (std::size_t i = 0; i < rows_; ++i) add(chunk_, row(i));
    for (std::size_t i = 0; i < count_; ++i) {
      if (is_nan(sums[i])) sums[i] = chunk_.sums[i];
    }
  }

  const Job& job_;
  std::size_t columns_, rows_, first_, count_, padded_;
  Reader reader_;
  Sums lanes_[accumulators], chunk_;
};

/// Writes the sum of each column of the job's one input, whose records run along its rows.
inline void column_totals(const Job& job, std::size_t columns, double* sums) noexcept {
  constexpr std::size_t width = StripTotals::width;
  const auto sum_strip = [&](std::size_t strip) {
    const std::size_t first = strip * width;
    StripTotals(job, columns, first, at_most(columns - first, width)).run(sums + first);
  };
  parallel_for(pieces(columns, width), sum_strip, job.records >= threaded_sum_size);
}

}  // namespace stablelik::STABLELIK_TARGET
