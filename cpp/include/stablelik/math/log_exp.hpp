// Sums and differences of exponentials, in log space.
#pragma once

#include "stablelik/math/exp.hpp"
#include "stablelik/math/log.hpp"

namespace stablelik::STABLELIK_TARGET {

/// log(1 + exp(x)) = max(x, 0) + log1p(exp(-|x|)).
template <class V = double>
STABLELIK_INLINE V log1pexp(const Lane<V>& x) noexcept {
  return max(x, 0.0) + log1p_in_range(exp_of_negative<V>(-abs(x)));
}

/// log(exp(a) + exp(b)).
template <class V>
STABLELIK_OUTLINE V log_sum(const V& a, const V& b) noexcept {
  const V larger = max(a, b);
  return select(larger == -infinity, larger, larger + log1pexp<V>(min(a, b) - larger));
}

/// log(1 - exp(x)) for x <= 0. One reduction gives both 1 - exp(x) and its distance from 1.
template <class V = double>
STABLELIK_INLINE V log1mexp(const Lane<V>& x) noexcept {
  const Decay<V> parts = decay<V>(-x);
  return select(x > 0.0, not_a_number, log_near_one<V>(abs(parts.lost), -parts.remaining));
}

/// log(exp(a) - exp(b)) for a >= b.
template <class V = double>
STABLELIK_INLINE V logdiffexp(const Lane<V>& a, const Lane<V>& b) noexcept {
  return a + log1mexp<V>(select(b == -infinity, b, b - a));
}

/// exp(x) - 1 by Kahan's (u - 1) x / log u, given u = exp(x): the error of u cancels in the ratio.
/// Below 0.02 in size it is the Taylor series, and u is not used.
template <class V = double>
STABLELIK_INLINE V expm1_kahan(const Lane<V>& x, const Lane<V>& u) noexcept {
  const Mask<V> small = abs(x) < 0.02;
  const V terms = polynomial(x, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040,
                             1.0 / 40320, 1.0 / 362880);
  const V series = select(x == 0.0, x, mul_add(x * x, terms, x));
  if (all(small)) return series;
  const V difference = u - 1.0;
  const V log_u = log<V>(u);
  const V corrected = mul_add(difference, (x - log_u) / log_u, difference);
  return select(small, series, select(abs(x) < 40.0, corrected, difference));
}

template <class V = double>
STABLELIK_INLINE V expm1_kahan(const Lane<V>& x) noexcept {
  return expm1_kahan<V>(x, all(abs(x) < 0.02) ? V(1.0) : exp<V>(x));
}

}  // namespace stablelik::STABLELIK_TARGET
