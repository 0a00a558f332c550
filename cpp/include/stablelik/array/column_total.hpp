// The sums of the columns of a matrix whose rows are contiguous. It takes the steps of total.hpp,
// and so gives its bits, but for a strip of columns side by side, reading memory in order.
#pragma once

#include "stablelik/array/job.hpp"
#include "stablelik/array/partial.hpp"
#include "stablelik/array/threads.hpp"

namespace stablelik::STABLELIK_TARGET {

class StripTotals {
 public:
  static constexpr std::size_t width = block_size;

  /// The `count` <= width columns from `first`.
  StripTotals(const Job& job, std::size_t columns, std::size_t first, std::size_t count) noexcept
      : job_(job),
        columns_(columns),
        rows_(job.records / columns),
        first_(first),
        count_(count),
        padded_(pieces(count, job.kernel->lanes) * job.kernel->lanes) {}

  void run(double* sums) noexcept {
    bool may_have_nan = true;
    if (rows_ <= chunk_size) {
      Sums& only = sum_chunk(0, rows_);
      may_have_nan = job_.summation->settle(only.sums, only.errors, padded_);
      ::memcpy(sums, only.sums, count_ * sizeof(double));
    } else {
      sum_chunks(sums);
    }
    if (interrupted(rows_ * count_)) return;
    for (std::size_t i = 0; may_have_nan && i < count_; ++i) {
      if (is_nan(sums[i])) return replace_nan_by_plain_sums(sums);
    }
  }

 private:
  struct Sums {
    alignas(64) double sums[width + 8];
    double errors[width];
  };

  /// Adds every `step`th row from `start` to before `end`. If `fresh`, there is at least one.
  void add_rows(Sums& running, bool fresh, std::size_t start, std::size_t end,
                std::size_t step = 1) noexcept {
    for (std::size_t row = start; row < end; fresh = false) {
      TermRows rows{};
      for (; rows.count < TermRows::most && row < end; ++rows.count, row += step) {
        rows.terms[rows.count] =
            readers_[rows.count].read(job_.inputs[0], row * columns_ + first_, count_, padded_);
      }
      rows.ahead = row < end ? TermRows::most * step * columns_ : step == 1 ? width : columns_;
      job_.summation->add_rows(running.sums, running.errors, fresh, rows, padded_);
    }
  }
  void add_sums(Sums& running, bool fresh, const Sums& more) const noexcept {
    job_.summation->add_rows(running.sums, running.errors, fresh, {{more.sums}, 1, more.errors, 0},
                             padded_);
  }

  void sum_chunks(double* sums) noexcept {
    Partial totals[width] = {};
    for (std::size_t chunk = 0; chunk < rows_; chunk += chunk_size) {
      if (interrupted(chunk_size * count_)) return;
      const Sums& partials = sum_chunk(chunk, at_most(rows_ - chunk, chunk_size));
      for (std::size_t i = 0; i < count_; ++i) {
        totals[i] = combined(totals[i], normalized({partials.sums[i], partials.errors[i]}));
        sums[i] = totals[i].sum;
      }
    }
  }

  Sums& sum_chunk(std::size_t start, std::size_t length) noexcept {
    if (length <= block_size) return sum_block(start, length);
    for (std::size_t done = 0; done < length; done += block_size) {
      add_sums(chunk_, done == 0, sum_block(start + done, at_most(length - done, block_size)));
    }
    return chunk_;
  }

  Sums& sum_block(std::size_t start, std::size_t length) noexcept {
    const std::size_t dealt = length - length % accumulators;
    if (dealt > 0) {
      for (std::size_t lane = 0; lane < accumulators; ++lane) {
        add_rows(lanes_[lane], true, start + lane, start + dealt, accumulators);
      }
      for (std::size_t half = accumulators / 2; half > 0; half /= 2) {
        for (std::size_t i = 0; i < half; ++i) add_sums(lanes_[i], false, lanes_[half + i]);
      }
    }
    add_rows(lanes_[0], dealt == 0, start + dealt, start + length);
    return lanes_[0];
  }

  void replace_nan_by_plain_sums(double* sums) noexcept {
    for (std::size_t row = 0; row < rows_; row += chunk_size) {
      if (interrupted(chunk_size * count_)) return;
      add_rows(chunk_, row == 0, row, at_most(row + chunk_size, rows_));
    }
    for (std::size_t i = 0; i < count_; ++i) {
      if (is_nan(sums[i])) sums[i] = chunk_.sums[i];
    }
  }

  const Job& job_;
  std::size_t columns_, rows_, first_, count_, padded_;
  Reader readers_[TermRows::most];
  Sums lanes_[accumulators], chunk_;
};

/// Writes the sum of each column of the job's one input, whose records run along its rows.
inline void column_totals(const Job& job, std::size_t columns, double* sums) noexcept {
  constexpr std::size_t width = StripTotals::width;
  if (job.records == 0) {
    for (std::size_t i = 0; i < columns; ++i) sums[i] = 0;
    return;
  }
  const auto sum_strip = [&](std::size_t strip) {
    const std::size_t first = strip * width;
    Scratch<StripTotals>(job, columns, first, at_most(columns - first, width))->run(sums + first);
  };
  parallel_for(pieces(columns, width), sum_strip, job.records >= threaded_sum_size);
}

}  // namespace stablelik::STABLELIK_TARGET
