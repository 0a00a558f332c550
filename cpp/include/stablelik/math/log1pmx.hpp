// What is left of a logarithm once its tangent is taken away: log(1 + x) - x, and its weighted
// form, half the Poisson deviance. Near the tangent point both are a series in
// t = (a - b) / (a + b), since log(a / b) = 2 atanh(t).
#pragma once

#include "stablelik/math/count_coefficients.hpp"
#include "stablelik/math/log.hpp"

namespace stablelik::STABLELIK_TARGET {

/// 2 (atanh(t) - t) for |t| <= 1/2.
template <class V>
STABLELIK_INLINE V atanh_excess(V t) noexcept {
  const V square = t * t;
  return t * square * atanh_remainder(square);
}

/// log(1 + x) - x. With 1 + x = 2^k (1 + f) it is the same function of the small f, plus the line
/// k log 2 + f - x, whose leading terms cancel exactly.
template <class V = double>
STABLELIK_STEP V log1pmx(const Lane<V>& x) noexcept {
  const Exponent<V> exponent = exponent_of(x + 1.0);
  const V scale = exponent.divide(1.0), step = scale - 1.0;
  const V f = mul_add(x, scale, step);
  const V t = f / (f + 2.0);
  // f is exact for a negative x. For a positive one, the line goes round its rounding.
  const V whole = exponent.k * log_two_high;
  const V line = select(x < 0.0, (whole - x) + f, mul_add(x, step, whole + step));
  const V result = line + neg_mul_add(f, t, mul_add(exponent.k, log_two_low, atanh_excess(t)));
  const Mask<V> in_range = x > -1.0 && x < 0x1p100;
  if (all(in_range)) return result;
  return select(in_range, result, select(x > 0.0, -x, select(x == -1.0, -infinity, not_a_number)));
}

/// count log(count / mean) - excess >= 0, where `excess` is count - mean to full relative
/// precision. It needs a count >= 0, a mean above 2^-950 and a sum below 2^1000.
///
/// Within a factor of 3 of the mean this is excess t + 2 count (atanh(t) - t). Further out little
/// cancels, and the same division and series give the logarithm.
template <class V>
STABLELIK_STEP V half_deviance(const V& count, const V& mean, const V& excess) noexcept {
  const Mask<V> near = abs(excess) < (count + mean) * 0.5;
  if (all(near)) {
    const V t = excess / (count + mean);
    return mul_add(excess, t, count * atanh_excess(t));
  }
  const Exponent<V> exponent = exponent_of_ratio(count, mean);
  const V reduced = select(near, count, exponent.divide(count));
  const V t = select(near, excess, reduced - mean) / (reduced + mean);
  const V series = atanh_excess(t);
  const V logarithm = mul_add(exponent.k, log_two, mul_add(t, 2.0, series));
  return select(near, mul_add(excess, t, count * series), mul_sub(count, logarithm, excess));
}

}  // namespace stablelik::STABLELIK_TARGET
