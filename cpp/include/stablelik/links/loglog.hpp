// The largest extreme value distribution, F(x) = exp(-exp(-x)): cloglog's mirror image.
#pragma once

#include "stablelik/links/cloglog.hpp"

namespace stablelik::STABLELIK_TARGET {

struct Loglog {
  static constexpr bool symmetric = false;

  template <class V>
  static STABLELIK_INLINE V cdf(const V& x) noexcept {
    return Cloglog::sf<V>(-x);
  }
  template <class V>
  static STABLELIK_INLINE V sf(const V& x) noexcept {
    return Cloglog::cdf<V>(-x);
  }
  template <class V>
  static STABLELIK_INLINE V pdf(const V& x) noexcept {
    return Cloglog::pdf<V>(-x);
  }
  template <class V>
  static STABLELIK_INLINE V ppf(const V& p) noexcept {
    return -Cloglog::isf(p);
  }

  template <int Order, class V>
  static STABLELIK_INLINE Curve<V> log_cdf(const V& x) noexcept {
    return mirrored(Cloglog::log_sf<Order, V>(-x));
  }
  template <int Order, class V>
  static STABLELIK_INLINE Curve<V> log_sf(const V& x) noexcept {
    return mirrored(Cloglog::log_cdf<Order, V>(-x));
  }
  template <int Order, class V>
  static STABLELIK_INLINE Curve<V> log_pdf(const V& x) noexcept {
    return mirrored(Cloglog::log_pdf<Order, V>(-x));
  }

  template <class V>
  static STABLELIK_INLINE V cell(const V& lower, const V& upper, const V& width) noexcept {
    return Cloglog::cell<V>(-upper, -lower, width);
  }

  template <int Order, class V>
  static STABLELIK_INLINE CellDerivatives<V> log_cell(const V& lower, const V& upper,
                                                      const V& width) noexcept {
    const CellDerivatives<V> image = Cloglog::log_cell<Order, V>(-upper, -lower, width);
    CellDerivatives<V> terms{image.value};
    if constexpr (Order >= 1) {
      terms.d_lower = -image.d_upper;
      terms.d_upper = -image.d_lower;
      terms.d_shift = -image.d_shift;
    }
    if constexpr (Order >= 2) {
      terms.d2_lower = image.d2_upper;
      terms.d2_upper = image.d2_lower;
      terms.d2_lower_upper = image.d2_lower_upper;
      terms.d2_lower_shift = image.d2_upper_shift;
      terms.d2_upper_shift = image.d2_lower_shift;
      terms.d2_shift = image.d2_shift;
    }
    return terms;
  }
};

}  // namespace stablelik::STABLELIK_TARGET
