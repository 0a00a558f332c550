// The vectorised Summation. Term i of a block goes to accumulator i mod 16 on every target, and
// the accumulators are folded in halves, so a sum has the same bits whatever the register's width.
#pragma once

#include "stablelik/array/partial.hpp"
#include "stablelik/simd/pack.hpp"

namespace stablelik::STABLELIK_TARGET {

inline bool weigh_block(const double* weights, const double* terms, double* out,
                        std::size_t n) noexcept {
  Mask<Pack> valid = true;
  for (std::size_t at = 0; at < n; at += Pack::size) {
    const Pack weight = Pack::load(weights + at);
    valid = valid && weight >= 0.0 && weight < infinity;
    absorbing_product(weight, Pack::load(terms + at)).store(out + at);
  }
  return all(valid);
}

inline constexpr std::size_t accumulators = 16;

/// Adds the upper half of the first `Lanes` accumulators to the lower, until one is left.
template <std::size_t Lanes>
STABLELIK_INLINE Partial fold(double* sums, double* errors) noexcept {
  constexpr std::size_t half = Lanes / 2;
  if constexpr (half == 0) {
    return {sums[0], errors[0]};
  } else if constexpr (half >= Register::size) {
    using Half = PackOfRegisters<half / Register::size>;
    Half sum = Half::load(sums), error = Half::load(errors) + Half::load(errors + half);
    add_term(sum, error, Half::load(sums + half));
    sum.store(sums);
    error.store(errors);
    return fold<half>(sums, errors);
  } else {
    for (std::size_t i = 0; i < half; ++i) {
      errors[i] += errors[half + i];
      add_term(sums[i], errors[i], sums[half + i]);
    }
    return fold<half>(sums, errors);
  }
}

STABLELIK_INLINE Partial sum_run(const double* terms, std::size_t n) noexcept {
  Partial partial{0, 0};
  std::size_t at = 0;
  if (n >= accumulators) {
    using Lanes = PackOfRegisters<accumulators / Register::size>;
    Lanes sum = Lanes::load(terms), error = 0.0;
    for (at = accumulators; at + accumulators <= n; at += accumulators) {
      add_term(sum, error, Lanes::load(terms + at));
    }
    double sums[accumulators], errors[accumulators];
    sum.store(sums);
    error.store(errors);
    partial = fold<accumulators>(sums, errors);
  }
  for (; at < n; ++at) add_term(partial.sum, partial.error, terms[at]);
  return partial;
}

inline void sum_runs(const double* terms, std::size_t rows, std::size_t length,
                     Partial* out) noexcept {
  for (std::size_t row = 0; row < rows; ++row) out[row] = sum_run(terms + row * length, length);
}

inline constexpr Summation summation{weigh_block, sum_runs};

/// The kernel of a plain sum. Without a routine, its one input is its output.
inline constexpr Kernel identity_kernel{1, 1, Pack::size, nullptr, nullptr};

}  // namespace stablelik::STABLELIK_TARGET
