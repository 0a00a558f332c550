// The compensated totals of a kernel's first output, without storing its terms.
//
// A row is cut into blocks and chunks from its own start, and their sums are combined in order. So
// its total depends on its records alone: not on the threads, the strides or the other rows.
#pragma once

#include <memory>

#include "stablelik/array/job.hpp"
#include "stablelik/array/partial.hpp"
#include "stablelik/array/threads.hpp"

namespace stablelik::STABLELIK_TARGET {

/// Sums `rows` consecutive runs of job.records / rows records.
class RowTotals {
 public:
  RowTotals(const Job& job, std::size_t rows, double* sums, double* errors) noexcept
      : job_(job), rows_(rows), length_(job.records / rows), sums_(sums), errors_(errors) {}

  JobStatus run() {
    const DefaultArithmetic arithmetic;
    if (length_ == 0) {
      for (std::size_t row = 0; row < rows_; ++row) finish(row, {0, 0});
    } else if (length_ <= block_size) {
      sum_short_rows();
    } else {
      sum_long_rows();
    }
    return status_.first();
  }

 private:
  bool threaded() const noexcept {
    return job_.records >= (job_.kernel->run == nullptr ? threaded_sum_size : threaded_size);
  }

  const double* terms(BlockRunner& runner, std::size_t start, std::size_t count) const noexcept {
    double* columns[max_outputs];
    for (int i = 0; i < job_.kernel->outputs; ++i) columns[i] = runner.scratch(i);
    return runner.run(start, count, columns);
  }

  /// Several rows share a block, so that the kernel still sees full packs.
  void sum_short_rows() noexcept {
    const std::size_t rows_in_block = block_size / length_;
    const std::size_t rows_in_task = rows_in_block * (chunk_size / block_size);
    const auto sum_task = [&](std::size_t task) {
      const Scratch<BlockRunner> runner(job_, status_);
      const Scratch<Partial[block_size]> room;
      Partial* partials = *room;
      const std::size_t end = at_most((task + 1) * rows_in_task, rows_);
      for (std::size_t row = task * rows_in_task; row < end; row += rows_in_block) {
        if (status_.stops_before(row * length_)) return;
        const std::size_t count = at_most(end - row, rows_in_block);
        job_.summation->sum(terms(*runner, row * length_, count * length_), count, length_,
                            partials);
        for (std::size_t i = 0; i < count; ++i) finish(row + i, normalized(partials[i]));
      }
    };
    parallel_for(pieces(rows_, rows_in_task), sum_task, threaded());
  }

  void sum_long_rows() {
    const std::size_t chunks = pieces(length_, chunk_size);
    // Not make_unique: its loop over Partials would be shared by files for every instruction set.
    const std::unique_ptr<Partial[]> partials(new Partial[rows_ * chunks]);
    const auto sum_task = [&](std::size_t task) {
      const std::size_t offset = task % chunks * chunk_size;
      partials[task] =
          sum_chunk(task / chunks * length_ + offset, at_most(length_ - offset, chunk_size));
    };
    parallel_for(rows_ * chunks, sum_task, threaded());
    for (std::size_t row = 0; row < rows_ && !interrupted(chunks); ++row) {
      Partial total{0, 0};
      for (std::size_t i = 0; i < chunks; ++i) total = combined(total, partials[row * chunks + i]);
      finish(row, total);
    }
  }

  Partial sum_chunk(std::size_t first, std::size_t length) noexcept {
    const Scratch<BlockRunner> runner(job_, status_);
    Partial total{0, 0};
    for (std::size_t done = 0; done < length && !status_.stops_before(first); done += block_size) {
      const std::size_t count = at_most(length - done, block_size);
      Partial block{0, 0};
      job_.summation->sum(terms(*runner, first + done, count), 1, count, &block);
      total.error += block.error;
      add_term(total.sum, total.error, block.sum);
    }
    return normalized(total);
  }

  void finish(std::size_t row, Partial total) noexcept {
    if (is_nan(total.sum)) total = {plain_sum(row), 0};
    sums_[row] = total.sum;
    if (errors_ != nullptr) errors_[row] = total.error;
  }

  /// Accumulators that overflow in opposite directions give a NaN that a sum in order need not.
  STABLELIK_NOINLINE double plain_sum(std::size_t row) noexcept {
    const Scratch<BlockRunner> runner(job_, status_);
    double sum = 0;
    for (std::size_t done = 0; done < length_ && !is_nan(sum); done += block_size) {
      const std::size_t count = at_most(length_ - done, block_size);
      if (interrupted(count)) break;
      const double* block = terms(*runner, row * length_ + done, count);
      for (std::size_t i = 0; i < count; ++i) sum += block[i];
    }
    return sum;
  }

  const Job& job_;
  std::size_t rows_, length_;
  double *sums_, *errors_;
  SharedStatus status_;
};

/// Writes each row's total to `sums` and, if asked, what its rounding left out to `errors`.
inline JobStatus total(const Job& job, std::size_t rows, double* sums, double* errors = nullptr) {
  return rows == 0 ? JobStatus() : RowTotals(job, rows, sums, errors).run();
}

}  // namespace stablelik::STABLELIK_TARGET
