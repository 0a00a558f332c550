// Logarithms. Each writes its argument as 2^k m with m near 1, and takes log m = 2 atanh(s / 2)
// with s = 2 (m - 1) / (m + 1). They differ in how they keep the digits of m - 1.
#pragma once

#include "stablelik/math/coefficients.hpp"

namespace stablelik::STABLELIK_TARGET {

/// The k for which x / 2^k lies between 1/sqrt(2) and sqrt(2), or nearly so for a ratio.
template <class V>
struct Exponent {
  V k;
  /// k times 2^52: subtracting it from a number's bits divides by 2^k.
  decltype(to_bits(V())) bits;

  STABLELIK_INLINE V divide(V x) const noexcept { return from_bits(to_bits(x) - bits); }
};

/// From the bits of a number less those of the bottom of the wanted range.
template <class V, class Bits>
STABLELIK_INLINE Exponent<V> exponent_from(Bits difference) noexcept {
  constexpr std::uint64_t sign_and_exponent = sign_bit | exponent_bits;
  const V biased = from_bits((difference >> 52) ^ to_bits(0x1p52 + 2048));
  return {biased - (0x1p52 + 2048), difference & sign_and_exponent};
}

template <class V>
STABLELIK_INLINE Exponent<V> exponent_of(V x) noexcept {
  return exponent_from<V>(to_bits(x) - to_bits(sqrt_half));
}

/// Bits are a logarithm to within 0.09, so their difference places a ratio without a division.
template <class V>
STABLELIK_INLINE Exponent<V> exponent_of_ratio(V numerator, V denominator) noexcept {
  return exponent_from<V>(to_bits(numerator) - to_bits(denominator) + (std::uint64_t{1} << 51));
}

/// s^2 for a series. The tiny addend keeps its powers from underflowing, which is slow.
template <class V>
STABLELIK_INLINE V series_square(V s) noexcept {
  return mul_add(s, s, 0x1p-120);
}

/// log(2^k (1 + f)) - offset. The leading term is f itself, so the division's error is damped,
/// and the offset cancels against k log 2 before anything is rounded.
template <class V>
STABLELIK_INLINE V log_from_fraction(V k, V f, V offset = 0.0) noexcept {
  const V s = f / mul_add(f, 0.5, 1.0);
  const V square = series_square(s);
  const V correction = mul_sub(square, log_remainder(square), f * 0.5);
  return mul_sub(k, log_two_high, offset) + (mul_add(s, correction, k * log_two_low) + f);
}

/// k log 2 + 2 atanh(s / 2).
template <class V>
STABLELIK_INLINE V log_from_atanh(V k, V s) noexcept {
  const V square = series_square(s);
  return mul_add(k, log_two, mul_add(s, square * log_remainder(square), s));
}

/// The same without the rounding error of log 2, which is 0.4 ULP of a result just under 1/2.
template <class V>
STABLELIK_INLINE V precise_log_from_atanh(V k, V s) noexcept {
  const V square = series_square(s);
  return mul_add(k, log_two_high, s + mul_add(s, square * log_remainder(square), k * log_two_low));
}

template <class V>
STABLELIK_INLINE Mask<V> is_positive_normal(V x) noexcept {
  return x >= smallest_normal && x < infinity;
}

/// `result`, with log x in the lanes where x is subnormal, 0, negative, infinite or NaN.
/// Rare paths like this are given copies, so that the originals can stay in registers.
template <class V>
STABLELIK_OUTLINE V with_unusual_logs(const V& x, const V& offset, const V& result) noexcept {
  V unusual = select(x == 0.0, -infinity, select(x > 0.0, x, not_a_number)) - offset;
  const Mask<V> subnormal = x > 0.0 && x < smallest_normal;
  if (any(subnormal)) {
    const V raised = x * 0x1p54;
    const Exponent<V> exponent = exponent_of(raised);
    const V fraction = exponent.divide(raised) - 1.0;
    unusual = select(subnormal, log_from_fraction(exponent.k - 54.0, fraction, offset), unusual);
  }
  return select(is_positive_normal(x), result, unusual);
}

/// log(x) - offset, with more digits than a double's where the two nearly cancel.
template <class V>
STABLELIK_STEP V log_minus(const V& x, const V& offset) noexcept {
  const Exponent<V> exponent = exponent_of(x);
  const V result = log_from_fraction(exponent.k, exponent.divide(x) - 1.0, offset);
  return all(is_positive_normal(x)) ? result : with_unusual_logs(V(x), V(offset), V(result));
}

template <class V = double>
STABLELIK_INLINE V log(const Lane<V>& x) noexcept {
  return log_minus<V>(x, 0.0);
}

/// log x for a caller that also knows x - 1 to full relative precision.
template <class V>
STABLELIK_STEP V log_near_one(const V& x, const V& x_minus_one) noexcept {
  const Exponent<V> exponent = exponent_of(x);
  const V scale = exponent.divide(1.0);
  const V fraction = select(abs(x_minus_one) < 0.5, mul_add(x_minus_one, scale, scale - 1.0),
                            exponent.divide(x) - 1.0);
  const V result = log_from_fraction(exponent.k, fraction);
  return all(is_positive_normal(x)) ? result : with_unusual_logs<V>(V(x), 0.0, V(result));
}

/// log(1 + x) for -1 < x < 2^1000, with 1 + x never rounded.
template <class V>
STABLELIK_STEP V log1p_in_range(const V& x) noexcept {
  const Exponent<V> exponent = exponent_of(x + 1.0);
  const V scale = exponent.divide(1.0);
  return log_from_fraction(exponent.k, mul_add(x, scale, scale - 1.0));
}

template <class V = double>
STABLELIK_INLINE V log1p(const Lane<V>& x) noexcept {
  const V result = log1p_in_range(x);
  const Mask<V> in_range = x > -1.0 && x < 0x1p1000;
  return all(in_range) ? result : select(in_range, result, log<V>(x + 1.0));
}

/// log(a / b) where either is not a normal number of moderate size.
template <class V>
STABLELIK_OUTLINE V extreme_log_ratio(const V& a, const V& b, const V& difference) noexcept {
  const Mask<V> close = a < b * 2.0 && b < a * 2.0;
  const V ratio = a / b;
  const V direct = select(close, log1p<V>(difference / b), log<V>(ratio));
  return select(is_positive_normal(ratio), direct, log<V>(a) - log<V>(b));
}

/// log(a / b) for a, b >= 0, in one division, to full relative precision near a = b if
/// `difference` is a - b to that precision.
template <class V>
STABLELIK_STEP V log_ratio(const V& a, const V& b, const V& difference) noexcept {
  const Exponent<V> exponent = exponent_of_ratio(a, b);
  const V excess = select(exponent.k == 0.0, difference, exponent.divide(a) - b);
  const V result = log_from_atanh(exponent.k, excess / mul_add(excess, 0.5, b));
  const Mask<V> moderate = a > 0x1p-1000 && b > 0x1p-1000 && a + b < 0x1p1000;
  return all(moderate) ? result
                       : select(moderate, result, extreme_log_ratio(V(a), V(b), V(difference)));
}

template <class V>
STABLELIK_INLINE V log_ratio(const V& a, const V& b) noexcept {
  return log_ratio(a, b, a - b);
}

/// log(a * b) for a, b >= 0, though the product may overflow or underflow.
template <class V>
STABLELIK_INLINE V log_product(const V& a, const V& b) noexcept {
  const V product = a * b;
  const Mask<V> fits = is_positive_normal(product);
  const V result = log<V>(select(fits, product, a));
  return all(fits) ? result : select(fits, result, result + log<V>(b));
}

}  // namespace stablelik::STABLELIK_TARGET
