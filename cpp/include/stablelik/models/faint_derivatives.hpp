// Derivatives of a censored record that underflow in z, though a tiny scale or prediction would
// bring them back in range. They are sums over the record's ends of the density there times a
// polynomial, so the density and the divisors can meet in one exponent.
#pragma once

#include <type_traits>

#include "stablelik/models/distribution.hpp"

namespace stablelik::STABLELIK_TARGET {

/// Replaces those derivatives in `out`, in the lanes `magnified`. `lower` and `upper` are in z.
template <class Link, class V>
STABLELIK_OUTLINE void write_faint(int order, bool of_prediction, const Mask<V>& magnified,
                                   const V& lower, const V& upper, const V* in, V* out) noexcept {
  const Curve<V> at_lower = Link::template log_pdf<1>(lower),
                 at_upper = Link::template log_pdf<1>(upper);
  const V level = max(at_lower.value, at_upper.value);
  const Mask<V> faint = magnified && level < -650.0 && level > -infinity;
  if (!any(faint)) return;
  const V per_scale = -log<V>(in[3]),
          per_location = of_prediction ? per_scale - log<V>(in[2]) : per_scale;
  const auto write = [&](int field, const Mask<V>& lanes, const V& factor, const V& log_divisors) {
    const V size = exp<V>(level + log_divisors + log<V>(abs(factor)));
    out[field] = select(lanes, flip_sign(size, factor), out[field]);
  };
  const V lower_density = exp<V>(at_lower.value - level),
          upper_density = exp<V>(at_upper.value - level);

  // In an exponential tail the slope is 1 in size, and only the curvature is faint.
  if (order >= 2 && !of_prediction && !std::is_same_v<Link, Probit>) {
    const Mask<V> exponential = upper < 0.0 || Mask<V>(Link::symmetric);
    write(3, faint && exponential,
          (lower_density + upper_density) * (Link::symmetric ? -1.0 : -0.5), per_scale * 2.0);
  }

  // The log of a cell that is all but certain is minus its two tails.
  const Mask<V> certain = faint && lower < 0.0 && upper > 0.0;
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

/// Writes a record's outputs from its jet.
template <class Standard, int Order, class V>
STABLELIK_INLINE void write_record(const Jet<V>& jet, const V* in, V* out) noexcept {
  Standard::template write<Order>(jet, in[2], in[3], out);
  if constexpr (Order >= 1) {
    const Mask<V> magnified = (Standard::takes_log ? in[3] * min(in[2], 1.0) : in[3]) < 0x1p-32;
    if (!any(magnified)) return;
    constexpr int outputs = Order == 1 ? 3 : 6;
    const V record[] = {in[0], in[1], in[2], in[3]};
    V fields[outputs];
    for (int i = 1; i < outputs; ++i) fields[i] = out[i];
    write_faint<typename Standard::Link, V>(Order, Standard::takes_log, Mask<V>(magnified),
                                            Standard::end_position(record[0], record[2], record[3]),
                                            Standard::end_position(record[1], record[2], record[3]),
                                            record, fields);
    for (int i = 1; i < outputs; ++i) out[i] = fields[i];
  }
}

}  // namespace stablelik::STABLELIK_TARGET
