// The arctangent and tangent that the Cauchy distribution needs.
#pragma once

#include "stablelik/math/coefficients.hpp"

namespace stablelik::STABLELIK_TARGET {

/// atan2(y, x) / pi for x, y >= 0, not both 0 or both infinite. The point is turned by 0, 1/4 or
/// 1/2 of pi so that one division leaves a tangent below tan(pi / 8).
template <class V>
STABLELIK_STEP V acute_half_turns(const V& y, const V& x) noexcept {
  const Mask<V> flat = y <= x * tan_eighth_pi, steep = x <= y * tan_eighth_pi;
  const V t = select(flat, y, select(steep, -x, y - x)) / select(flat, x, select(steep, y, y + x));
  const V square = t * t;
  const V angle = mul_add(t * square, atan_remainder(square), t);
  return mul_add(angle, inverse_pi, select(flat, 0.0, select(steep, 0.5, 0.25)));
}

/// angle * cot(angle) for |angle| <= pi / 4.
template <class V>
STABLELIK_INLINE V angle_times_cotangent(V angle) noexcept {
  const V x = -(angle * angle);
  return mul_add(x, coth_remainder(x), 1.0);
}

}  // namespace stablelik::STABLELIK_TARGET
