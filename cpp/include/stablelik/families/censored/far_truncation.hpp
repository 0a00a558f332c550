// A record whose truncation range lies far out in a tail. The logs of its cell and of the range are
// then huge and nearly equal, and so are their derivatives. Written with H, the hazard accumulated
// from the start of the range, nothing large is subtracted:
//
//   term = -H(start to record) + log(1 - exp(-H(record))) - log(1 - exp(-H(range)))
//
// An exact record has its log hazard in the middle. Arithmetic on jets supplies the derivatives.
#pragma once

#include "stablelik/families/censored/distribution.hpp"
#include "stablelik/families/censored/jet_arithmetic.hpp"
#include "stablelik/math/extended.hpp"

namespace stablelik::STABLELIK_TARGET {

/// log(1 - exp(-H)), from log H.
template <class V>
STABLELIK_INLINE Jet<V> log_failure(const Jet<V>& log_hazard) noexcept {
  return compose(Cloglog::log_cdf<2>(log_hazard.value), log_hazard);
}
STABLELIK_INLINE Jet<Extended> log_failure(const Jet<Extended>& log_hazard) noexcept {
  const Curve<double> curve = Cloglog::log_cdf<2>(log_hazard.value.rounded());
  return compose<Extended>({curve.value, curve.slope, curve.curvature}, log_hazard);
}

/// Where a link's tails count as far, and the log of its mean hazard from `start` over `width`.
/// Both point outwards, in the upper tail in the lanes `upper`.
template <class Link>
struct FarTail;

template <>
struct FarTail<Logit> {
  static constexpr double below = -45, above = 45;

  template <class V>
  static STABLELIK_INLINE Jet<V> log_mean_hazard(const Jet<V>&, const V&, const Mask<V>&) noexcept {
    return {0.0};
  }
};

template <>
struct FarTail<Cloglog> {
  static constexpr double below = -45, above = 3;

  /// exp(start) (exp(width) - 1) / width above; 1 below.
  template <class V>
  static STABLELIK_OUTLINE Jet<V> log_mean_hazard(const Jet<V>& start, const V& width,
                                                  const Mask<V>& upper) noexcept {
    const Jet<V> log_width = log_length(log<V>(width));
    const Jet<V> growth =
        jet_sum(length_jet(width), jet_sum(log_failure(log_width), log_width, -1));
    return masked(jet_sum(start, growth), upper);
  }
};

template <>
struct FarTail<Probit> {
  static constexpr double below = -16, above = 16;

  /// midpoint + log(h(end) / h(start)) / width, with h = x + K. Laplace's continued fraction
  /// K_n = n / (x + K_n+1) gives K, and its divided difference without a subtraction.
  template <class V>
  static STABLELIK_OUTLINE Jet<V> log_mean_hazard(const Jet<V>& start, const V& width,
                                                  const Mask<V>&) noexcept {
    const Jet<V> length = length_jet(width), end = jet_sum(start, length), one{1.0};
    Jet<V> at_start{0.0}, at_end{0.0}, hazard_slope = one;
    for (int n = all(start.value > 0x1p80) ? 1 : 7; n >= 1; --n) {
      at_start = scaled<V>(reciprocal(jet_sum(start, at_start)), n);
      at_end = scaled<V>(reciprocal(jet_sum(end, at_end)), n);
      hazard_slope = jet_sum(one, product(product(at_start, at_end), hazard_slope), -1.0 / n);
    }
    const Jet<V> rise =
        product(product(hazard_slope, reciprocal(jet_sum(start, at_start))), length);
    const Jet<V> log_rise = logarithm(log1p<V>(rise.value), jet_sum(one, rise));
    const Jet<V> mean = jet_sum(jet_sum(start, length, 0.5), product(log_rise, reciprocal(length)));
    return logarithm(log<V>(mean.value), mean);
  }
};

/// A stretch of the tail, from `start` outwards over length / scale.
template <class Link, class V>
struct Stretch {
  Jet<V> log_mean_hazard;
  Jet<V> log_total_hazard;

  STABLELIK_OUTLINE Stretch(const Jet<V>& start, const V& length, const V& scale,
                            const Mask<V>& upper) noexcept
      // Outside these bounds the width changes no digit of any result through the mean.
      : log_mean_hazard(FarTail<Link>::template log_mean_hazard<V>(
            start, min(max(length / scale, 0x1p-100), farthest<V>()), upper)),
        log_total_hazard(jet_sum(log_mean_hazard, log_length(log_ratio(length, scale)))) {}

  STABLELIK_INLINE Jet<V> total_hazard() const noexcept {
    return scaled(compose<V>({1.0, 1.0, 1.0}, log_total_hazard), exp<V>(log_total_hazard.value));
  }
  STABLELIK_INLINE Jet<V> log_mass() const noexcept { return log_failure(log_total_hazard); }
};

/// The term of a record, without its Jacobian. The range starts at z = `anchor` and the record
/// `gap` further out; that and the two lengths are in units of z times the scale.
template <class Link, class V>
STABLELIK_OUTLINE Jet<V> far_truncated_term(const V& anchor, const V& gap, const V& record_length,
                                            const V& range_length, const V& scale) noexcept {
  const Mask<V> upper = anchor > 0.0;
  const V outwards = select(upper, 1.0, -1.0), distance = min(abs(anchor), farthest<V>());
  const Jet<V> start{distance, -outwards, -distance, 0.0, outwards, distance * 2.0};
  const Stretch<Link, V> approach(start, gap, scale, upper);
  const Stretch<Link, V> range(start, range_length, scale, upper);
  const Stretch<Link, V> record(jet_sum(start, length_jet<V>(min(gap / scale, farthest<V>()))),
                                record_length, scale, upper);

  const Mask<V> exact = record_length == 0.0;
  const Jet<V> density = jet_sum(record.log_mean_hazard, log_length<V>(0.0));
  const Jet<V> own = jet_sum(masked(density, exact), masked(record.log_mass(), !exact));
  Jet<V> term =
      jet_sum(jet_sum(own, range.log_mass(), -1), masked(approach.total_hazard(), gap > 0.0), -1);

  // From infinitely far, a growing hazard puts all the probability at the start of the range.
  const Mask<V> spike = !is_finite(anchor) && exact && gap == 0.0 && density.value > 0.0;
  term.value = select(spike, infinity, term.value);
  return term;
}

}  // namespace stablelik::STABLELIK_TARGET
