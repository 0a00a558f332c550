// The exponential, and exp(x) - 1 from the same reduction.
#pragma once

#include "stablelik/math/coefficients.hpp"
#include "stablelik/simd/exact.hpp"

namespace stablelik::STABLELIK_TARGET {

/// Adding this rounds to a whole number, which then stands in the low bits.
inline constexpr double rounding_shift = 0x1.8p52;

/// exp(r) - 1 for |r| <= log(2) / 2.
template <class V>
STABLELIK_INLINE V reduced_expm1(V r) noexcept {
  return mul_add(r * r, exp_remainder(r), r);
}

/// exp(x) = 2^k (1 + fraction), with k + Bias in the low bits of `shifted`.
template <class V>
struct ReducedExp {
  V shifted;
  V fraction;

  /// 2^(k + Bias - 1023), which must be normal.
  STABLELIK_INLINE V power() const noexcept { return from_bits(to_bits(shifted) << 52); }
  /// factor * 2^(k + Bias - 1023) * (1 + fraction), rounded once.
  STABLELIK_INLINE V times(V factor) const noexcept {
    const V scaled = factor * power();
    return mul_add(scaled, fraction, scaled);
  }
};

template <int Bias, class V>
STABLELIK_INLINE ReducedExp<V> reduce_exp(V x) noexcept {
  const V shifted = mul_add(x, inverse_log_two, rounding_shift + Bias);
  const V k = shifted - (rounding_shift + Bias);
  return {shifted, reduced_expm1(mul_add(k, -log_two_low, mul_add(k, -log_two_high, x)))};
}

/// The same for exp(a * b - offset), with the product unrounded and the offset in two parts.
template <int Bias, class V>
STABLELIK_INLINE ReducedExp<V> reduce_exp_of_product(V a, V b, double offset_high,
                                                     double offset_low) noexcept {
  const V shifted = mul_add(mul_add(a, b, -offset_high), inverse_log_two, rounding_shift + Bias);
  const V k = shifted - (rounding_shift + Bias);
  const V r = exact_mul_add(a, b, mul_add(k, -log_two_high, -offset_high));
  const V low = mul_add(k, -log_two_low, -offset_low), rounded = r + low;
  return {shifted, r + mul_add(rounded * rounded, exp_remainder(rounded), low)};
}

/// Results that may be subnormal are formed 2^512 too large, and brought down last.
inline constexpr int raised_bias = 1023 + 512;
inline constexpr double lower_again = 0x1p-512;
/// The bounds on a falling argument are where the power of two comes out as exactly 0. A product
/// that underflows, as at every open end, would take several times as long.
inline constexpr double raised_floor = -raised_bias * log_two;

/// raised * lower_again for a number >= 0, with no product that underflows, which would be slow.
template <class V>
STABLELIK_INLINE V lowered(V raised) noexcept {
  // A result that will be subnormal is rounded in the binade whose exponent then becomes 0.
  const V rounded = max(raised, mul_add(raised, 0.5, 0x1p-511));
  return from_bits(to_bits(rounded) - (std::uint64_t{512} << 52));
}

/// exp(x) for x <= 0.
template <class V>
STABLELIK_STEP V exp_of_negative(const V& x) noexcept {
  return reduce_exp<raised_bias>(max(x, raised_floor)).times(1.0) * lower_again;
}

/// exp(x). The power of two is applied in two halves, which covers overflow and subnormals.
/// Worst error seen: 1.04 ULP at -535.4437012469425.
template <class V = double>
STABLELIK_STEP V exp(const Lane<V>& x) noexcept {
  const ReducedExp<V> reduced = reduce_exp<2 * 1023>(min(max(x, -2 * 1023 * log_two), 800.0));
  const auto bits = to_bits(reduced.shifted);
  const auto half_bits = (bits >> 1) << 52;
  const V half = from_bits(half_bits);
  return mul_add(half, reduced.fraction, half) * from_bits((bits << 52) - half_bits);
}

/// exp(-x) and 1 - exp(-x), each to full relative precision.
template <class V>
struct Decay {
  V remaining;
  V lost;
};

/// For x >= 0.
template <class V>
STABLELIK_STEP Decay<V> decay(const V& x) noexcept {
  const ReducedExp<V> reduced = reduce_exp<raised_bias>(-min(x, -raised_floor));
  const V power = reduced.power() * lower_again;
  return {reduced.times(1.0) * lower_again, neg_mul_add(power, reduced.fraction, 1.0 - power)};
}

/// exp(x) - 1, as 2^k fraction + (2^k - 1).
/// Worst error seen: 2.13 ULP at 0.3590408401775411 (2.19 unfused).
template <class V = double>
STABLELIK_STEP V expm1(const Lane<V>& x) noexcept {
  const ReducedExp<V> reduced = reduce_exp<1023>(max(x, -64.0));
  const V power = reduced.power();
  const V result = select(x == 0.0, x, mul_add(power, reduced.fraction, power - 1.0));
  const Mask<V> power_overflows = x > 709.0;
  return any(power_overflows) ? select(power_overflows, exp<V>(x), result) : result;
}

}  // namespace stablelik::STABLELIK_TARGET
