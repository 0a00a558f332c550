// A count times a logarithm, where a count of 0 contributes 0 whatever the logarithm.
#pragma once

#include "stablelik/math/log.hpp"

namespace stablelik::STABLELIK_TARGET {

/// x log y, and 0 where x is 0 and y is not NaN.
template <class V = double>
STABLELIK_INLINE V xlogy(const Lane<V>& x, const Lane<V>& y) noexcept {
  const Mask<V> vanishes = x == 0.0 && !is_nan(y);
  return select(vanishes, 0.0, x * log<V>(select(vanishes, 1.0, y)));
}

/// x log(1 + y), and 0 where x is 0 and y is not NaN.
template <class V = double>
STABLELIK_INLINE V xlog1py(const Lane<V>& x, const Lane<V>& y) noexcept {
  const Mask<V> vanishes = x == 0.0 && !is_nan(y);
  return select(vanishes, 0.0, x * log1p<V>(select(vanishes, 0.0, y)));
}

}  // namespace stablelik::STABLELIK_TARGET
