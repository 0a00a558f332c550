// The standard normal distribution. For x >= 0 its hazard phi(x) / Phi(-x) is x + K(x), and one
// rational approximation of K > 0 gives every function here without cancellation.
#pragma once

#include "stablelik/math/curve.hpp"
#include "stablelik/math/exp.hpp"
#include "stablelik/math/log.hpp"
#include "stablelik/math/piecewise.hpp"
#include "stablelik/math/tables/normal.hpp"

namespace stablelik::STABLELIK_TARGET {

/// Past this, K(x) is 1 / x and no longer changes x + K(x).
inline constexpr double excess_range = 0x1p32;

/// Below this size the rational's roundings are undamped, and a short polynomial does better.
inline constexpr double central_range = 0.125;

/// K = numerator / denominator, and x + K = hazard / denominator. The rounding error of the
/// denominator cancels in that second ratio, and that of the numerator is damped by K / (x + K).
template <class V>
struct HazardParts {
  V numerator;
  V denominator;
  V hazard;
};

/// For 0 <= x <= excess_range.
template <class V>
STABLELIK_INLINE HazardParts<V> hazard_parts(V x) noexcept {
  const Fraction<V> k = hazard_excess(x);
  return {k.numerator, k.denominator, exact_mul_add(x, k.denominator, k.numerator)};
}

/// The Mills ratio Phi(-x) / phi(x), and at order 2 the excess K.
template <class V>
struct Mills {
  V ratio;
  V excess = 0.0;
};

/// For x >= 0.
template <int Order, class V>
STABLELIK_OUTLINE Mills<V> mills(const V& x) noexcept {
  const HazardParts<V> parts = hazard_parts(min(x, excess_range));
  const Mask<V> far = x > excess_range;
  const V ratio = select(far, 1.0, parts.denominator) / select(far, x, parts.hazard);
  if constexpr (Order < 2) return {ratio};
  return {ratio, select(far, ratio, parts.numerator / parts.denominator)};
}

/// Where log phi(x) reaches raised_floor.
inline constexpr double pdf_range = 46.11;

/// phi(x) for x >= 0, raised by 2^512.
template <class V>
STABLELIK_INLINE ReducedExp<V> raised_normal_pdf(V x) noexcept {
  const V bounded = min(x, pdf_range);
  return reduce_exp_of_product<raised_bias>(bounded, bounded * -0.5, log_sqrt_two_pi_high,
                                            log_sqrt_two_pi_low);
}

template <class V>
STABLELIK_OUTLINE V normal_pdf(const V& x) noexcept {
  return raised_normal_pdf(abs(x)).times(1.0) * lower_again;
}

/// exp(x^2) erfc(x) = 1 / (sqrt(pi) (x + K)), with K in erfc's own units; for x < 0 it is
/// 2 exp(x^2) less that.
template <class V = double>
STABLELIK_OUTLINE V erfcx(const Lane<V>& x) noexcept {
  const V size = abs(x), bounded = min(size, excess_range);
  const Fraction<V> k = erfcx_excess(bounded);
  V result = k.denominator * inverse_sqrt_pi / exact_mul_add(bounded, k.denominator, k.numerator);
  const Mask<V> far = size > excess_range;
  if (any(far)) result = select(far, inverse_sqrt_pi / size, result);
  const Mask<V> central = size < central_range, negative = x <= -central_range;
  if (any(central)) result = select(central, mul_add(x, central_erfcx(x), 1.0), result);
  if (!any(negative)) return result;
  const V in_range = min(size, 27.0);
  const V small = reduce_exp_of_product<1023 - 63>(in_range, in_range, 0.0, 0.0).times(1.0);
  return select(negative, mul_sub(small, 0x1p64, result), result);
}

/// The rows of the tables' grid from normal_low to 0, and from there to the split.
inline constexpr double rows_below_zero = 1 - normal_low * normal_coarse;
inline constexpr double rows_to_split = 1 + normal_split * normal_fine;

/// Phi(-|x|), in two steps.
template <class V>
class NormalTail {
 public:
  STABLELIK_INLINE void prepare(const V& x) noexcept {
    V size = abs(x), shift = grid_shift(normal_fine);
    const Mask<V> near = size < normal_split;
    all_near_ = all(near);
    if (STABLELIK_UNLIKELY(!all_near_)) {
      size = select(size < normal_high, size, normal_high);
      shift = select(near, shift, grid_shift(normal_coarse, normal_split, rows_to_split));
    }
    place_.on_even_grid(size, shift);
  }
  STABLELIK_INLINE V finish(const V& x) const noexcept {
    const V found = place_.value_in(normal_tail_rows());
    if (STABLELIK_LIKELY(all_near_)) return found;
    const V size = abs(x);
    const Mask<V> near = size < normal_split;
    const Mask<V> vanishes = size > normal_high;
    if (all(near || vanishes)) return select(near, found, 0.0);
    // A product that underflows would be slow.
    const V lowering = select(vanishes, 0.0, lower_again);
    return select(near, found, raised_normal_pdf(size).times(found) * lowering);
  }

 private:
  TablePlace<V> place_;
  bool all_near_;
};

template <class V>
struct Ndtr : NormalTail<V> {
  STABLELIK_INLINE V finish(const V& x) const noexcept {
    const V tail = NormalTail<V>::finish(x);
    return select(x > 0.0, 1.0 - tail, tail);
  }
};

/// Phi(x).
template <class V = double>
STABLELIK_OUTLINE V ndtr(const Lane<V>& x) noexcept {
  return in_two_steps<Ndtr<V>>(x);
}

/// log Phi(x) and its derivatives up to `Order`, in two steps. Without `WithValue`, the derivatives
/// alone. The curvature is -slope (x + slope), and neither factor cancels: below 0 the table holds
/// the second, which is K(-x).
template <int Order, bool WithValue, class V>
class NormalLogCdf {
 public:
  STABLELIK_INLINE void prepare(const V& x) noexcept {
    V point = x;
    V shift = select(x > 0.0, grid_shift(normal_fine, 0, rows_below_zero),
                     grid_shift(normal_coarse, normal_low));
    all_near_ = all(is_near(x));
    if (STABLELIK_UNLIKELY(!all_near_)) {
      constexpr double far_shift =
          grid_shift(normal_coarse, normal_split, rows_below_zero + rows_to_split);
      point = select(x > normal_low && x < normal_high, x, 0.0);
      shift = select(point < normal_split, shift, far_shift);
    }
    place_.on_even_grid(point, shift);
  }

  STABLELIK_INLINE Curve<V> finish(const V& x) const noexcept {
    Curve<V> curve{0.0};
    if (STABLELIK_LIKELY(all_near_) || any(x > normal_low && x < normal_high)) {
      if constexpr (WithValue) curve.value = place_.value_in(log_ndtr_rows());
      if constexpr (Order >= 1) {
        const V found = place_.value_in(normal_slope_rows());
        curve.slope = found - min(x, 0.0);
        if constexpr (Order >= 2) curve.curvature = -(curve.slope * (found + max(x, 0.0)));
      }
    }
    if (STABLELIK_LIKELY(all_near_)) return curve;
    return with_far_lanes(x, curve);
  }

 private:
  static STABLELIK_INLINE Mask<V> is_near(const V& x) noexcept {
    return x > normal_low && x < normal_split;
  }

  /// From the split the tables hold factors of the density. Below the tables,
  /// log Phi(x) = -x^2 / 2 - log(sqrt(2 pi) (|x| + K)).
  static STABLELIK_INLINE Curve<V> with_far_lanes(const V& x, Curve<V> curve) noexcept {
    const Mask<V> high = x >= normal_split;
    // Bounding the size changes only terms that x^2 / 2 absorbs.
    const V size = min(abs(x), excess_range), inverse = 1.0 / size;
    if (any(high)) {
      const ReducedExp<V> pdf = raised_normal_pdf(size);
      if constexpr (WithValue) {
        // m and the inverse's error join the density's fraction, and one rounding is left.
        const V m = curve.value - cancelling_mul_add<V>(size, inverse, -1.0);
        const V fraction = mul_add(pdf.fraction, m, m) + pdf.fraction;
        const V tail = ReducedExp<V>{pdf.shifted, fraction}.times(inverse);
        curve.value = select(high, -lowered(tail), curve.value);
      }
      if constexpr (Order >= 1) {
        const V slope = lowered(pdf.times(curve.slope));
        curve.slope = select(high, slope, curve.slope);
        if constexpr (Order >= 2)
          curve.curvature = select(high, -(slope * (size + slope)), curve.curvature);
      }
    }
    const Mask<V> above_low = x > normal_low;
    if (all(above_low)) return curve;
    const V inverse_square = inverse * inverse;
    if constexpr (WithValue) {
      const V logarithm = log_anchor(size).log_minus(size, 0.0) + far_log_hazard(inverse_square);
      curve.value = select(above_low, curve.value, mul_sub(x * -0.5, x, logarithm));
    }
    if constexpr (Order >= 1) {
      const V scaled = far_hazard_excess(inverse_square), excess = scaled * inverse;
      curve.slope = select(above_low, curve.slope, excess - x);
      if constexpr (Order >= 2) {
        curve.curvature = select(above_low, curve.curvature, neg_mul_add(excess, excess, -scaled));
      }
    }
    return curve;
  }

  TablePlace<V> place_;
  bool all_near_;
};

template <int Order, bool WithValue = true, class V>
STABLELIK_OUTLINE Curve<V> normal_log_cdf(const V& x) noexcept {
  NormalLogCdf<Order, WithValue, V> function;
  function.prepare(x);
  return function.finish(x);
}

template <class V>
struct LogNdtr : NormalLogCdf<0, true, V> {
  STABLELIK_INLINE V finish(const V& x) const noexcept {
    return NormalLogCdf<0, true, V>::finish(x).value;
  }
};

template <class V = double>
STABLELIK_STEP V log_ndtr(const Lane<V>& x) noexcept {
  return in_two_steps<LogNdtr<V>>(x);
}

template <class V>
struct InverseMills : NormalLogCdf<1, false, V> {
  STABLELIK_INLINE V finish(const V& x) const noexcept {
    return NormalLogCdf<1, false, V>::finish(x).slope;
  }
};

/// phi(x) / Phi(x), the derivative of log_ndtr.
template <class V = double>
STABLELIK_STEP V inverse_mills(const Lane<V>& x) noexcept {
  return in_two_steps<InverseMills<V>>(x);
}

}  // namespace stablelik::STABLELIK_TARGET
