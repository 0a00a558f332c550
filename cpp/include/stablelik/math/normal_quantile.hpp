// The normal quantile: a leading term and a small rational correction, in the centre and the tails.
#pragma once

#include "stablelik/math/normal.hpp"

namespace stablelik::STABLELIK_TARGET {

/// The centre is (p - 1/2)^2 below this.
inline constexpr double central_square = 3.0 / 16;

/// The x > 39 with log Phi(-x) = log_tail: the asymptotic series of x^2, then one Newton step.
template <class V>
STABLELIK_OUTLINE V far_normal_quantile(const V& log_tail) noexcept {
  const V half_square = min(max(-log_tail, 700.0), 0x1p64);
  const V logarithm = log<V>(half_square * (4 * pi));
  const V start = sqrt(half_square * 2.0 - logarithm + (logarithm * 0.5 - 1.0) / half_square);
  const Curve<V> curve = normal_log_cdf<1>(-start);
  const V refined = start + (curve.value - log_tail) / curve.slope;
  return select(log_tail < -0x1p64, sqrt(log_tail * -0.5) * 2.0, refined);
}

/// The quantile of p = 1/2 + offset. `log_tail` is log min(p, 1 - p), needed outside the centre.
template <class V>
STABLELIK_OUTLINE V normal_quantile(const V& offset, const V& log_tail) noexcept {
  const V square = offset * offset;
  const Mask<V> central = square < central_square;
  V result = 0.0;
  if (any(central)) {
    const V correction = quotient(central_quantile<V>(central_square - square));
    result = mul_add(offset, sqrt_two_pi, offset * square * correction);
  }
  if (all(central)) return result;
  const V t = sqrt(log_tail * -2.0);
  V size = t - quotient(tail_quantile<V>(t - 2.0));
  const Mask<V> far = t > 39.0;
  if (any(far)) size = select(far, far_normal_quantile(log_tail), size);
  return select(central, result, flip_sign(size, offset));
}

/// The x with Phi(x) = p.
template <class V = double>
STABLELIK_INLINE V ndtri(const Lane<V>& p) noexcept {
  const V offset = p - 0.5;
  const bool central = all(offset * offset < central_square);
  return normal_quantile(offset, central ? V(0.0) : log<V>(select(p > 0.5, 1.0 - p, p)));
}

/// The x with log Phi(x) = log_p.
template <class V = double>
STABLELIK_INLINE V ndtri_exp(const Lane<V>& log_p) noexcept {
  if (all(log_p < -3.0)) return normal_quantile<V>(-0.5, log_p);
  const Decay<V> p = decay<V>(-log_p);
  const Mask<V> upper_tail = log_p > -0.07;
  const V log_tail = any(upper_tail) ? select(upper_tail, log<V>(p.lost), log_p) : log_p;
  return select(log_p > 0.0, not_a_number, normal_quantile(p.remaining - 0.5, log_tail));
}

}  // namespace stablelik::STABLELIK_TARGET
