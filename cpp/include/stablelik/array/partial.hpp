// Compensated addition: each rounding error is kept exactly, and the errors are summed apart.
#pragma once

#include "stablelik/array/kernel.hpp"
#include "stablelik/simd/exact.hpp"

namespace stablelik::STABLELIK_TARGET {

template <class V>
STABLELIK_INLINE void add_term(V& sum, V& error, const V& term) noexcept {
  const Exact<V> exact = exact_sum(sum, term);
  sum = exact.rounded;
  error = error + exact.error;
}

/// The sum rounded, and the rest. Where it is not finite, the error is NaN and is dropped.
STABLELIK_INLINE Partial normalized(Partial partial) noexcept {
  if (!is_finite(partial.error)) return {partial.sum, 0};
  const Exact<double> exact = exact_sum(partial.sum, partial.error);
  return {exact.rounded, is_finite(exact.error) ? exact.error : 0};
}

STABLELIK_INLINE Partial combined(Partial a, Partial b) noexcept {
  a.error += b.error;
  add_term(a.sum, a.error, b.sum);
  return normalized(a);
}

}  // namespace stablelik::STABLELIK_TARGET
