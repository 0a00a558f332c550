// Forward differentiation to second order: the rules that carry a jet through a formula.
#pragma once

#include "stablelik/families/censored/jet.hpp"

namespace stablelik::STABLELIK_TARGET {

/// The jet in the lanes `kept`, and 0 in the others.
template <class V>
STABLELIK_OUTLINE Jet<V> masked(const Jet<V>& a, const Mask<V>& kept) noexcept {
  const auto keep = [&](const V& x) { return select(kept, x, 0.0); };
  return {keep(a.value),  keep(a.d_eta),        keep(a.d_scale),
          keep(a.d2_eta), keep(a.d2_eta_scale), keep(a.d2_scale)};
}

template <class V>
STABLELIK_OUTLINE Jet<V> scaled(const Jet<V>& a, const V& factor) noexcept {
  const auto times = [&](const V& x) { return absorbing_product(x, factor); };
  return {times(a.value),  times(a.d_eta),        times(a.d_scale),
          times(a.d2_eta), times(a.d2_eta_scale), times(a.d2_scale)};
}

/// a + times_b * b
template <class V>
STABLELIK_OUTLINE Jet<V> jet_sum(const Jet<V>& a, const Jet<V>& b, double times_b = 1) noexcept {
  return a + scaled<V>(b, times_b);
}

template <class V>
STABLELIK_OUTLINE Jet<V> product(const Jet<V>& a, const Jet<V>& b) noexcept {
  return {a.value * b.value,
          a.d_eta * b.value + a.value * b.d_eta,
          a.d_scale * b.value + a.value * b.d_scale,
          a.d2_eta * b.value + a.d_eta * b.d_eta * 2.0 + a.value * b.d2_eta,
          a.d2_eta_scale * b.value + a.d_eta * b.d_scale + a.d_scale * b.d_eta +
              a.value * b.d2_eta_scale,
          a.d2_scale * b.value + a.d_scale * b.d_scale * 2.0 + a.value * b.d2_scale};
}

/// f(x), from the curve of f at x.
template <class V>
STABLELIK_OUTLINE Jet<V> compose(const Curve<V>& f, const Jet<V>& x) noexcept {
  const auto second = [&](const V& both, const V& one, const V& other) {
    return derivative_sum(absorbing_product<V>(f.slope, both),
                          absorbing_product<V>(absorbing_product<V>(f.curvature, one), other));
  };
  return {f.value,
          absorbing_product(f.slope, x.d_eta),
          absorbing_product(f.slope, x.d_scale),
          second(x.d2_eta, x.d_eta, x.d_eta),
          second(x.d2_eta_scale, x.d_eta, x.d_scale),
          second(x.d2_scale, x.d_scale, x.d_scale)};
}

// These two take x relative to its own value, so that no power of it overflows.

template <class V>
STABLELIK_OUTLINE Jet<V> reciprocal(const Jet<V>& x) noexcept {
  const V inverse = 1.0 / x.value;
  return compose<V>({inverse, -inverse, inverse * 2.0}, scaled(x, inverse));
}

template <class V>
STABLELIK_OUTLINE Jet<V> logarithm(const V& log_value, const Jet<V>& x) noexcept {
  return compose<V>({log_value, 1.0, -1.0}, scaled<V>(x, 1.0 / x.value));
}

/// width = length / scale, for a length of the data.
template <class V>
STABLELIK_INLINE Jet<V> length_jet(const V& width) noexcept {
  return {width, 0.0, -width, 0.0, 0.0, width * 2.0};
}

}  // namespace stablelik::STABLELIK_TARGET
