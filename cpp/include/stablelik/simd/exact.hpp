// Sums and products together with their rounding errors.
#pragma once

#include "stablelik/simd/lane.hpp"

namespace stablelik::STABLELIK_TARGET {

/// The number rounded + error, held exactly.
template <class V>
struct Exact {
  V rounded;
  V error;
};

/// Knuth's sum. The error is NaN where the sum is not finite.
template <class V>
STABLELIK_INLINE Exact<V> exact_sum(V a, V b) noexcept {
  const V sum = a + b;
  const V b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

/// Without fused multiply-add this is Dekker's product, which needs factors below 2^996.
template <class V>
STABLELIK_INLINE Exact<V> exact_product(V a, V b) noexcept {
  const V product = a * b;
  if constexpr (STABLELIK_HAS_FMA) {
    return {product, mul_sub(a, b, product)};
  } else {
    const V a_spread = a * (0x1p27 + 1), b_spread = b * (0x1p27 + 1);
    const V a_high = a_spread - (a_spread - a), a_low = a - a_high;
    const V b_high = b_spread - (b_spread - b), b_low = b - b_high;
    return {product,
            ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low};
  }
}

/// a * b + c with the product unrounded on every target, for where the two nearly cancel.
template <class V>
STABLELIK_INLINE V exact_mul_add(V a, V b, V c) noexcept {
  if constexpr (STABLELIK_HAS_FMA) {
    return mul_add(a, b, c);
  } else {
    const Exact<V> product = exact_product(a, b);
    const Exact<V> sum = exact_sum(product.rounded, c);
    const V error = sum.error + product.error;
    return sum.rounded + select(is_nan(error), 0.0, error);
  }
}

/// a * b + c where the two nearly cancel, for factors of moderate size. Without fused multiply-add
/// the product keeps about 78 bits, at half the cost of exact_mul_add.
template <class V>
STABLELIK_INLINE V cancelling_mul_add(V a, V b, V c) noexcept {
  if constexpr (STABLELIK_HAS_FMA) {
    return mul_add(a, b, c);
  } else {
    constexpr std::uint64_t leading = ~std::uint64_t{0} << 27;
    const V a_high = from_bits(to_bits(a) & leading), b_high = from_bits(to_bits(b) & leading);
    return (a_high * b_high + c) + ((a - a_high) * b_high + a * (b - b_high));
  }
}

}  // namespace stablelik::STABLELIK_TARGET
