// The log probability of a censored record, as a jet in its location and scale.
#pragma once

#include "stablelik/families/censored/distribution.hpp"

namespace stablelik::STABLELIK_TARGET {

/// log P(Z <= z) in the lanes `below`, and log P(Z > z) in the others.
template <class Link, int Order, class V>
STABLELIK_INLINE Jet<V> log_tail(const V& z, const Mask<V>& below) noexcept {
  Curve<V> curve{0.0};
  if constexpr (Link::symmetric) {
    curve = Link::template log_cdf<Order, V>(select(below, z, -z));
    curve.slope = select(below, curve.slope, -curve.slope);
  } else {
    curve = Link::template log_sf<Order>(z);
    if (any(below)) {
      const Curve<V> cdf = Link::template log_cdf<Order>(z);
      curve = {select(below, cdf.value, curve.value), select(below, cdf.slope, curve.slope),
               select(below, cdf.curvature, curve.curvature)};
    }
  }
  return at_position<Order>(curve, z);
}

/// The log cell between two standardised ends that lie length / scale apart.
template <class Link, int Order, class V>
STABLELIK_OUTLINE Jet<V> log_interval(const V& lower, const V& upper, const V& length,
                                      const V& scale) noexcept {
  // A cell this narrow is its width times a density. Evaluating it at this width and adding the log
  // of the ratio avoids a width that underflows and derivatives of size 1 / width^2.
  constexpr double narrowest = 0x1p-400;
  const V true_width = length / scale, width = max(true_width, narrowest);
  const CellDerivatives<V> cell = cell_derivatives<Link, Order, V>(lower, upper, width);

  // The scale moves the end nearer to 0, and stretches the cell from there to the other.
  const Mask<V> from_lower = -lower <= upper;
  const V near = select(from_lower, lower, upper), reach = select(from_lower, width, -width);
  Jet<V> jet = at_position<Order, V>({cell.value, cell.d_shift, cell.d2_shift}, near);
  if constexpr (Order >= 1) {
    const V stretch = absorbing_product<V>(select(from_lower, cell.d_upper, cell.d_lower), reach);
    jet.d_scale = jet.d_scale - stretch;
    if constexpr (Order >= 2) {
      const V far_shift = select(from_lower, cell.d2_upper_shift, cell.d2_lower_shift);
      const V far_twice = select(from_lower, cell.d2_upper, cell.d2_lower);
      const V mixed = absorbing_product(far_shift, reach);
      jet.d2_eta_scale = jet.d2_eta_scale + mixed;
      jet.d2_scale = jet.d2_scale + (stretch + absorbing_product(mixed, near)) * 2.0 +
                     absorbing_product(absorbing_product(far_twice, reach), reach);
    }
  }
  const Mask<V> widened = true_width < narrowest;
  if (any(widened)) {
    const V log_narrowing = log_ratio(length, scale) + 400 * log_two;
    jet.value = select(widened, jet.value + log_narrowing, jet.value);
  }
  return jet;
}

/// That for a record with two finite ends. Inputs: lower, upper, location, scale.
template <class Standard, int Order, class V>
STABLELIK_INLINE Jet<V> interval_jet(const V* in) noexcept {
  V length = Standard::length(in[0], in[1]), scale = in[3];
  if (!Standard::logarithmic && any(length == infinity)) {
    scale = select(length == infinity, scale * 0.5, scale);
    length = select(length == infinity, in[1] * 0.5 - in[0] * 0.5, length);
  }
  return log_interval<typename Standard::Link, Order, V>(Standard::position(in[0], in[2], in[3]),
                                                         Standard::position(in[1], in[2], in[3]),
                                                         length, scale);
}

}  // namespace stablelik::STABLELIK_TARGET
