// A record whose truncation range is narrow. The density is then almost flat, and the derivatives
// are far smaller than those of the record and of the range, which nearly cancel. Written with
// R(t), the rise of the log density from the range's start, every part is as small as the result:
//
//   term = log(share of the length) + log mean exp(R) over the record - the same over the range
//
// Gauss-Legendre rules give R from the density's slope, and the means from R.
#pragma once

#include "stablelik/families/censored/distribution.hpp"
#include "stablelik/families/censored/jet_arithmetic.hpp"

namespace stablelik::STABLELIK_TARGET {

// The third derivative of a log density, from its first two.
template <class V>
STABLELIK_INLINE V third_derivative(Probit, const Curve<V>&) noexcept {
  return 0.0;
}
template <class V>
STABLELIK_INLINE V third_derivative(Logit, const Curve<V>& density) noexcept {
  return density.slope * density.curvature;
}
template <class V>
STABLELIK_INLINE V third_derivative(Cloglog, const Curve<V>& density) noexcept {
  return density.curvature;
}

/// R(t), for a range that starts at z = `start`.
template <class Link, class V>
STABLELIK_OUTLINE Jet<V> density_rise(const V& start, const V& t) noexcept {
  const double offset = 0.5 / sqrt(3.0), nodes[] = {0.5 - offset, 0.5 + offset};
  Jet<V> slope{0.0};
  for (const double node : nodes) {
    const V z = mul_add(t, node, start);
    const Curve<V> density = Link::template log_pdf<2>(z);
    const Curve<V> curve{density.slope, density.curvature, third_derivative(Link(), density)};
    slope = jet_sum(slope, at_position<2>(curve, z), 0.5);
  }
  return product(slope, length_jet(t));
}

/// The log of the mean of exp(R) from t = `gap` over `width`.
template <class Link, class V>
STABLELIK_OUTLINE Jet<V> log_mean_density(const V& start, const V& gap, const V& width) noexcept {
  const double inner = sqrt((3 - 2 * sqrt(1.2)) / 28), outer = sqrt((3 + 2 * sqrt(1.2)) / 28);
  const double heavy = (18 + sqrt(30.0)) / 72, light = 0.5 - heavy;
  const double nodes[] = {0.5 - outer, 0.5 - inner, 0.5 + inner, 0.5 + outer};
  const double weights[] = {light, heavy, heavy, light};
  Jet<V> excess{0.0};
  for (int i = 0; i < 4; ++i) {
    const Jet<V> rise = density_rise<Link, V>(start, mul_add(width, nodes[i], gap));
    const V growth = expm1<V>(rise.value);
    excess = jet_sum(excess, compose<V>({growth, growth + 1.0, growth + 1.0}, rise), weights[i]);
  }
  return logarithm(log1p<V>(excess.value), jet_sum(excess, Jet<V>{1.0}));
}

}  // namespace stablelik::STABLELIK_TARGET
