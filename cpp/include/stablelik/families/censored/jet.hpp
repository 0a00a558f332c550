// A quantity with its first and second derivatives in a location eta and a scale. They are in
// units of the scale: each is the true derivative times scale^order.
#pragma once

#include "stablelik/math/curve.hpp"

namespace stablelik::STABLELIK_TARGET {

template <class V>
struct Jet {
  V value;
  V d_eta = 0.0, d_scale = 0.0;
  V d2_eta = 0.0, d2_eta_scale = 0.0, d2_scale = 0.0;
};

/// f(z) at z = (y - eta) / scale, from the curve of f at z.
template <int Order, class V>
STABLELIK_INLINE Jet<V> at_position(const Curve<V>& f, const V& z) noexcept {
  Jet<V> jet{f.value};
  if constexpr (Order >= 1) {
    jet.d_eta = -f.slope;
    jet.d_scale = -absorbing_product(f.slope, z);
  }
  if constexpr (Order >= 2) {
    const V bend = absorbing_product(f.curvature, z);
    jet.d2_eta = f.curvature;
    jet.d2_eta_scale = f.slope + bend;
    jet.d2_scale = absorbing_product<V>(jet.d2_eta_scale + f.slope, z);
  }
  return jet;
}

/// log(length / scale) for a length of the data, given that log.
template <class V>
STABLELIK_INLINE Jet<V> log_length(const V& value) noexcept {
  return {value, 0.0, -1.0, 0.0, 0.0, 1.0};
}

/// Adds two parts of a derivative. math/extended.hpp has a rule of its own.
template <class V>
STABLELIK_INLINE V derivative_sum(const V& a, const V& b) noexcept {
  return a + b;
}

template <class V>
STABLELIK_INLINE Jet<V> operator+(const Jet<V>& a, const Jet<V>& b) noexcept {
  return {a.value + b.value,
          derivative_sum(a.d_eta, b.d_eta),
          derivative_sum(a.d_scale, b.d_scale),
          derivative_sum(a.d2_eta, b.d2_eta),
          derivative_sum(a.d2_eta_scale, b.d2_eta_scale),
          derivative_sum(a.d2_scale, b.d2_scale)};
}

}  // namespace stablelik::STABLELIK_TARGET
