// The standard normal distribution. For x >= 0 its hazard phi(x) / Phi(-x) is x + K(x), and one
// rational approximation of K > 0 gives every function here without cancellation.
#pragma once

#include "stablelik/math/curve.hpp"
#include "stablelik/math/exp.hpp"
#include "stablelik/math/log.hpp"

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
  const V lowered = reduce_exp_of_product<1023 - 63>(in_range, in_range, 0.0, 0.0).times(1.0);
  return select(negative, mul_sub(lowered, 0x1p64, result), result);
}

/// Phi(x), from the smaller tail phi(x) / (|x| + K).
template <class V = double>
STABLELIK_OUTLINE V ndtr(const Lane<V>& x) noexcept {
  const V size = min(abs(x), pdf_range);
  const HazardParts<V> parts = hazard_parts(size);
  const V tail = raised_normal_pdf(size).times(parts.denominator) / parts.hazard * lower_again;
  const V result = select(x > 0.0, 1.0 - tail, tail);
  const Mask<V> central = size < central_range;
  return any(central) ? select(central, mul_add(x, central_ndtr<V>(x * x), 0.5), result) : result;
}

/// log Phi(x), from the hazard at `size` = |x| and, for x > 0, the raised density.
///
/// For x <= 0 it is -x^2 / 2 + log(phi(0) / (|x| + K)), the erfcx form. For x > 0 it is
/// log(1 - phi(x) / (x + K)). Both are logs of a ratio over the hazard, so they share one division.
/// Near 0 the hazard's and the tail's roundings would each cost a ULP, so the ratio's excess over
/// a power of two is formed from their parts.
template <class V>
STABLELIK_INLINE V normal_log_cdf_value(const V& x, const V& size, const HazardParts<V>& parts,
                                        const ReducedExp<V>& raised) noexcept {
  const Mask<V> positive = x > 0.0, near_one = x > 0.5;
  const V rough = select(positive, parts.hazard * select(near_one, 1.0, 0.5),
                         parts.denominator * inverse_sqrt_two_pi);
  const Exponent<V> exponent = exponent_of_ratio(rough, parts.hazard);

  // The excess, raised by 2^512, is hazards * hazard + lead * (1 + rest).
  const V hazards = select(positive, select(near_one, 0.0, 0x1p512), -0x1p512);
  const V lead = parts.denominator * exponent.divide(select(positive, -raised.power(), 0x1p511));
  const V rest = select(positive, raised.fraction, sqrt_two_over_pi_less_one);
  const V whole =
      exact_mul_add<V>(hazards * size, parts.denominator, mul_add(hazards, parts.numerator, lead));
  const V excess = exact_mul_add(lead, rest, whole);
  const V mean =
      exact_mul_add(size, parts.denominator, mul_add(excess, 0.5 * lower_again, parts.numerator));
  const V below = min(x, 0.0);
  return mul_add(below * -0.5, below,
                 precise_log_from_atanh<V>(exponent.k, excess / mean * lower_again));
}

/// log Phi(x) and its derivatives. Without `WithValue`, the derivatives alone.
template <int Order, bool WithValue = true, class V>
STABLELIK_OUTLINE Curve<V> normal_log_cdf(const V& x) noexcept {
  // Bounding the hazard changes only a term that x^2 / 2 absorbs.
  const V size = min(abs(x), excess_range);
  const Mask<V> positive = x > 0.0;
  const HazardParts<V> parts = hazard_parts(size);
  ReducedExp<V> raised{0.0, 0.0};
  if (any(positive)) raised = raised_normal_pdf(size);

  Curve<V> curve{0.0};
  if constexpr (WithValue) curve.value = normal_log_cdf_value(x, size, parts, raised);
  if constexpr (Order >= 1) {
    // For x > 0 the slope is phi (1 + odds), with the odds of the tail; for x <= 0 it is |x| + K.
    const V pdf = raised.times(1.0) * lower_again;
    const V lowered = raised.times(parts.denominator) * lower_again;
    const V ratio = select(positive, lowered, parts.numerator) /
                    select(positive, parts.hazard - lowered, parts.denominator);
    const V upper_slope = mul_add(pdf, ratio, pdf);
    curve.slope = select(positive, upper_slope, ratio - x);
    if constexpr (Order >= 2) {
      curve.curvature =
          -(select(positive, upper_slope, ratio) * (size + select(positive, upper_slope, ratio)));
    }
  }
  return curve;
}

template <class V = double>
STABLELIK_INLINE V log_ndtr(const Lane<V>& x) noexcept {
  return normal_log_cdf<0>(x).value;
}

/// phi(x) / Phi(x), the derivative of log_ndtr.
template <class V = double>
STABLELIK_INLINE V inverse_mills(const Lane<V>& x) noexcept {
  return normal_log_cdf<1, false>(x).slope;
}

}  // namespace stablelik::STABLELIK_TARGET
