#pragma once

#include "stablelik/simd/lane.hpp"

namespace stablelik::STABLELIK_TARGET {

/// A function and its first two derivatives at a point. Those past the order asked for are 0.
template <class V>
struct Curve {
  V value;
  V slope = 0.0;
  V curvature = 0.0;
};

/// The curve of f(-x), from that of f at -x.
template <class V>
STABLELIK_INLINE Curve<V> mirrored(const Curve<V>& curve) noexcept {
  return {curve.value, -curve.slope, curve.curvature};
}

}  // namespace stablelik::STABLELIK_TARGET
