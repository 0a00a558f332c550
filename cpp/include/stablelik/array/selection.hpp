#pragma once

#include "stablelik/array/kernel.hpp"
#include "stablelik/simd/pack.hpp"

namespace stablelik::STABLELIK_TARGET {

/// Room for a block. The columns are staggered, so that they fall in different sets of the cache.
template <int Count>
struct Columns {
  alignas(64) double storage[Count][block_size + 8];
  double* at[Count];

  Columns() noexcept {
    for (int i = 0; i < Count; ++i) at[i] = storage[i];
  }
};

/// Some of a block's records, packed side by side.
class Selection {
 public:
  /// Adds the records of the pack at `at` whose bits are set.
  STABLELIK_INLINE void add(std::uint64_t lanes, std::size_t at) noexcept {
    // Four lanes at a time and without a branch: a nibble picks four 16-bit positions to append.
    static constexpr std::uint16_t positions[16][4] = {
        {},  {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
        {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    static constexpr std::uint8_t counts[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    std::size_t count = count_;
#pragma GCC unroll 8
    for (std::size_t lane = 0; lane < Pack::size; lane += 4) {
      const std::uint64_t nibble = (lanes >> lane) & 15;
      std::uint64_t four = 0;
      ::memcpy(&four, positions[nibble], sizeof four);
      four += (at + lane) * 0x0001000100010001;
      ::memcpy(records_ + count, &four, sizeof four);
      count += counts[nibble];
    }
    count_ = count;
  }

  std::size_t count() const noexcept { return count_; }

  /// Runs a block routine on the selected records alone.
  template <int Inputs, int Outputs>
  __attribute__((noinline)) void run(bool (*routine)(const double* const*, double* const*,
                                                     std::size_t) noexcept,
                                     const double* const* in, double* const* out) noexcept {
    std::size_t padded = count_;
    for (; padded % Pack::size != 0; ++padded) records_[padded] = records_[0];
    Columns<Inputs + Outputs> packed;
    for (std::size_t j = 0; j < padded; ++j) {
      const std::size_t record = records_[j];
#pragma GCC unroll 16
      for (int i = 0; i < Inputs; ++i) packed.storage[i][j] = in[i][record];
    }
    routine(packed.at, packed.at + Inputs, padded);
    for (std::size_t j = 0; j < count_; ++j) {
      const std::size_t record = records_[j];
#pragma GCC unroll 16
      for (int i = 0; i < Outputs; ++i) out[i][record] = packed.storage[Inputs + i][j];
    }
  }

 private:
  std::uint16_t records_[block_size + 4];
  std::size_t count_ = 0;
};

}  // namespace stablelik::STABLELIK_TARGET
