// The vectorised Summation. Every target has the same accumulators and folds them in halves,
// so a sum has the same bits whatever the register's width.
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

/// add_term, with three of its seven additions written as multiply-adds by 1. The bits are the
/// same, and processors with separate adders and multipliers then use both.
template <class V>
STABLELIK_INLINE void add_on_both_units(V& sum, V& error, const V& term) noexcept {
  if constexpr (!STABLELIK_HAS_FMA) return add_term(sum, error, term);
  const V total = sum + term, term_part = total - sum;
  const V sum_error = neg_mul_add(total - term_part, 1.0, sum);
  error = error + mul_add(neg_mul_add(term_part, 1.0, term), 1.0, sum_error);
  sum = total;
}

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
      prefetch<Lanes>(terms + at, 2 * block_size);
      add_on_both_units(sum, error, Lanes::load(terms + at));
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

inline void add_rows(double* sums, double* errors, bool fresh, const TermRows& rows,
                     std::size_t n) noexcept {
  // Asking for a whole row ahead would crowd the sums out of the first-level cache.
  const std::size_t lead = n < 192 ? n : 192;
  for (std::size_t at = 0; at < n; at += Pack::size) {
    const std::size_t ahead = at + lead < n ? lead : rows.ahead + lead - n;
    Pack sum = 0.0, error = 0.0;
    if (!fresh) sum = Pack::load(sums + at), error = Pack::load(errors + at);
    if (rows.errors != nullptr) error = error + Pack::load(rows.errors + at);
    for (std::size_t i = 0; i < rows.count; ++i) {
      prefetch<Pack>(rows.terms[i] + at, ahead);
      add_on_both_units(sum, error, Pack::load(rows.terms[i] + at));
    }
    sum.store(sums + at);
    error.store(errors + at);
  }
}

inline bool settle(double* sums, const double* errors, std::size_t n) noexcept {
  Mask<Pack> undefined = false;
  for (std::size_t at = 0; at < n; at += Pack::size) {
    const Pack error = Pack::load(errors + at);
    const Pack sum = Pack::load(sums + at) + select(is_finite(error), error, 0.0);
    undefined = undefined || is_nan(sum);
    sum.store(sums + at);
  }
  return any(undefined);
}

inline constexpr Summation summation{weigh_block, sum_runs, add_rows, settle};

/// The kernel of a plain sum. Without a routine, its one input is its output.
inline constexpr Kernel identity_kernel{1, 1, Pack::size, nullptr, nullptr};

}  // namespace stablelik::STABLELIK_TARGET
