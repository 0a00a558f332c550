// Derivatives of a censored record that underflow in z, though a tiny scale or prediction would
// bring them back in range. They are sums over the record's ends of the density there times a
// polynomial, so the density and the divisors can meet in one exponent.
#pragma once

#include <type_traits>

#include "stablelik/families/censored/distribution.hpp"

namespace stablelik::STABLELIK_TARGET {

/// Replaces those derivatives in `out`, in the lanes `magnified`. `lower` and `upper` are in z.
template <class Link, class V>
STABLELIK_OUTLINE void redo_underflows(int order, bool of_prediction, const Mask<V>& magnified,
                                       const V& lower, const V& upper, const V* in,
                                       V* out) noexcept {
  const Curve<V> at_lower = Link::template log_pdf<1>(lower),
                 at_upper = Link::template log_pdf<1>(upper);
  const V level = max(at_lower.value, at_upper.value);
  // No divisor brings a density back from below the second bound.
  const Mask<V> underflowed = magnified && level < -650.0 && level > -4000.0;
  if (!any(underflowed)) return;
  const V per_scale = -log<V>(in[3]),
          per_location = of_prediction ? per_scale - log<V>(in[2]) : per_scale;
  const auto write = [&](int field, const Mask<V>& lanes, const V& factor, const V& log_divisors) {
    const V size = exp<V>(level + log_divisors + log<V>(abs(factor)));
    out[field] = select(lanes, flip_sign(size, factor), out[field]);
  };
  const V lower_density = exp<V>(at_lower.value - level),
          upper_density = exp<V>(at_upper.value - level);

  // In an exponential tail the slope is 1 in size, and only the curvature underflows.
  if (order >= 2 && !of_prediction && !std::is_same_v<Link, Probit>) {
    const Mask<V> exponential = upper < 0.0 || Mask<V>(Link::symmetric);
    write(3, underflowed && exponential,
          (lower_density + upper_density) * (Link::symmetric ? -1.0 : -0.5), per_scale * 2.0);
  }

  // The log of a cell that is all but certain is minus its two tails.
  const Mask<V> certain = underflowed && lower < 0.0 && upper > 0.0;
  const auto of_end = [](const V& density, const V& slope, const V& z) {
    return at_position<2, V>({0.0, density, absorbing_product(density, slope)}, z);
  };
  const Jet<V> jet =
      of_end(-lower_density, at_lower.slope, lower) + of_end(upper_density, at_upper.slope, upper);
  write(1, certain, jet.d_eta, per_location);
  write(2, certain, jet.d_scale, per_scale);
  if (order < 2) return;
  write(3, certain, of_prediction ? jet.d2_eta - jet.d_eta * in[3] : jet.d2_eta,
        per_location * 2.0);
  write(4, certain, jet.d2_eta_scale, per_location + per_scale);
  write(5, certain, jet.d2_scale, per_scale * 2.0);
}

}  // namespace stablelik::STABLELIK_TARGET
