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

template <class V>
STABLELIK_INLINE Curve<V> select(const Mask<V>& mask, const Curve<V>& yes,
                                 const Curve<V>& no) noexcept {
  return {select(mask, yes.value, no.value), select(mask, yes.slope, no.slope),
          select(mask, yes.curvature, no.curvature)};
}

/// The curve of f(-x), from that of f at -x.
template <class V>
STABLELIK_INLINE Curve<V> mirrored(const Curve<V>& curve) noexcept {
  return {curve.value, -curve.slope, curve.curvature};
}

}  // namespace stablelik::STABLELIK_TARGET
