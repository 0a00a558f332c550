// Logarithms. That of a number takes a c near it from a table of 16 in each binade, and is then
// log c + log(1 + r) with r = x / c - 1. That of a ratio needs a division anyway, which gives it
// as k log 2 + 2 atanh(s / 2).
#pragma once

#include "stablelik/math/coefficients.hpp"
#include "stablelik/math/tables/logarithm.hpp"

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

/// A number c within 1/32 of x, which is 1 where x is nearest to that.
template <class V>
struct ReducedLog {
  V inverse;
  /// log c = k log 2 + rest, with k a multiple of 1/16. Both are short.
  V k, rest;

  /// log(c (1 + r)) - offset. The offset cancels against log c before anything is rounded.
  STABLELIK_INLINE V log_given(V r, V square, V offset) const noexcept {
    const V small = mul_add(square, log1p_remainder(r, square), k * log_two_low) + r;
    return (mul_add(k, log_two_high, rest) - offset) + small;
  }
  STABLELIK_INLINE V log_minus(V x, V offset) const noexcept {
    const V r = cancelling_mul_add<V>(x, inverse, -1.0);
    return log_given(r, r * r, offset);
  }
  /// For an r that may be tiny. Rounded to a multiple of 2^-101, it has no square that underflows,
  /// which would be slow.
  STABLELIK_INLINE V log_given(V r) const noexcept {
    const V rounded = (r + 0x1p-48) - 0x1p-48;
    return log_given(r, rounded * rounded, 0.0);
  }
};

/// Up to here the inverse of c is normal.
inline constexpr double largest_reducible = 0x1p1020;

template <class V>
STABLELIK_INLINE Mask<V> is_reducible(V x) noexcept {
  return x >= smallest_normal && x < largest_reducible;
}

/// It may be false though they all are.
template <class V>
STABLELIK_INLINE bool all_reducible(const V& x) noexcept {
  return all(least(x) >= smallest_normal && folded_sum(x) < largest_reducible);
}

template <class V>
STABLELIK_INLINE ReducedLog<V> reduce_log(V x) noexcept {
  const auto sixteenths = (to_bits(x) + (std::uint64_t{1} << 47)) >> 48;
  const Pair<V> entry = look_up(log_pairs(), sixteenths);
  return {from_bits(to_bits(entry.first) - (sixteenths << 48)),
          from_bits(sixteenths | to_bits(0x1p48)) - (0x1p48 + 1023), entry.second};
}

/// `result`, with log(x) - offset in the lanes that are not reducible.
template <class V>
STABLELIK_OUTLINE V with_unusual_logs(const V& x, const V& offset, const V& result) noexcept {
  V unusual = select(x == 0.0, -infinity, select(x > 0.0, x, not_a_number)) - offset;
  const Mask<V> extreme = x > 0.0 && x < infinity && !is_reducible(x);
  if (any(extreme)) {
    const V moved = x * select(x < 1.0, 0x1p54, 0x1p-54);
    ReducedLog<V> reduced = reduce_log(moved);
    reduced.k = reduced.k + select(x < 1.0, -54.0, 54.0);
    unusual = select(extreme, reduced.log_minus(moved, offset), unusual);
  }
  return select(is_reducible(x), result, unusual);
}

/// log(x) - offset, with more digits than a double's where the two nearly cancel.
template <class V>
STABLELIK_STEP V log_minus(const V& x, const V& offset) noexcept {
  const V result = reduce_log(x).log_minus(x, offset);
  if (STABLELIK_LIKELY(all_reducible(x))) return result;
  return copy_of(with_unusual_logs(copy_of(x), copy_of(offset), copy_of(result)));
}

/// Worst error seen: 1.33 ULP at 0.9839529392163664.
template <class V = double>
STABLELIK_INLINE V log(const Lane<V>& x) noexcept {
  return log_minus<V>(x, 0.0);
}

/// log x for a caller that also knows x - 1 to full relative precision.
template <class V>
STABLELIK_STEP V log_near_one(const V& x, const V& x_minus_one) noexcept {
  const ReducedLog<V> reduced = reduce_log(x);
  const Mask<V> near = abs(x_minus_one) < 0.5;
  const V result = reduced.log_given(cancelling_mul_add<V>(
      select(near, x_minus_one, x), reduced.inverse, select(near, reduced.inverse - 1.0, -1.0)));
  if (STABLELIK_LIKELY(all_reducible(x))) return result;
  return copy_of(with_unusual_logs<V>(copy_of(x), 0.0, copy_of(result)));
}

/// log(1 + x) for -1 < x < 2^1000, with 1 + x never rounded.
template <class V>
STABLELIK_STEP V log1p_in_range(const V& x) noexcept {
  const ReducedLog<V> reduced = reduce_log<V>(x + 1.0);
  if constexpr (STABLELIK_HAS_FMA) {
    return reduced.log_given(mul_add(x, reduced.inverse, reduced.inverse - 1.0));
  } else {
    // Near -1 that product would need all of its bits, but there the sum is exact.
    const V one = select(x < -0.5, 1.0, 0.0);
    return reduced.log_given(
        cancelling_mul_add<V>(x + one, reduced.inverse, reduced.inverse * (1.0 - one) - 1.0));
  }
}

/// Worst error seen: 1.31 ULP at -0.016073986189571995.
template <class V = double>
STABLELIK_INLINE V log1p(const Lane<V>& x) noexcept {
  const V result = log1p_in_range(x);
  const Mask<V> in_range = x > -1.0 && x < 0x1p1000;
  if (STABLELIK_LIKELY(all(in_range))) return result;
  const V sum = select(in_range, 1.0, x + 1.0);
  return select(in_range, result, log<V>(sum));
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
  if (STABLELIK_LIKELY(all(moderate))) return result;
  return select(moderate, result, extreme_log_ratio(copy_of(a), copy_of(b), copy_of(difference)));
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
