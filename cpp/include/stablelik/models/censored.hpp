// The log-likelihood of an exact, one-sided or interval record, with its derivatives.
#pragma once

#include "stablelik/models/distribution.hpp"
#include "stablelik/models/faint_derivatives.hpp"
#include "stablelik/models/record.hpp"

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

/// Inputs: lower, upper, location, scale. Outputs: the value; the derivatives in the location and
/// the scale; the second derivatives in the location, in both, and in the scale.
template <int Order>
struct CensoredShape {
  static constexpr int inputs = 4, outputs = (Order + 1) * (Order + 2) / 2;
};

/// Writes a record's outputs from its jet.
template <class Standard, int Order, class V>
STABLELIK_INLINE void write_record(const Jet<V>& jet, const V* in, V* out) noexcept {
  Standard::template write<Order>(jet, in[2], in[3], out);
  if constexpr (Order >= 1) {
    const Mask<V> magnified = (Standard::takes_log ? in[3] * min(in[2], 1.0) : in[3]) < 0x1p-32;
    if (!any(magnified)) return;
    // The rare path is given copies, so that the originals can stay in registers.
    constexpr int outputs = CensoredShape<Order>::outputs;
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

template <class Standard, int Order>
struct ExactRecord : CensoredShape<Order> {
  template <class V>
  static STABLELIK_INLINE Mask<V> applies(const V* in) noexcept {
    return in[0] == in[1];
  }
  template <class V>
  static STABLELIK_INLINE void compute(const V* in, V* out) noexcept {
    // Other records' open ends would send the whole pack through the logarithm's slow path.
    const V y = Standard::logarithmic ? select(applies(in), in[0], 1.0) : in[0];
    const V z = Standard::position(y, in[2], in[3]);
    const Jet<V> density = at_position<Order>(Standard::Link::template log_pdf<Order>(z), z);
    const Jet<V> jet = density + log_length<V>(-Standard::log_jacobian(y, in[3]));
    write_record<Standard, Order>(jet, in, out);
  }
};

template <class Standard, int Order>
struct OneSidedRecord : CensoredShape<Order> {
  template <class V>
  static STABLELIK_INLINE Mask<V> applies(const V* in) noexcept {
    return in[0] <= Standard::bottom || in[1] == infinity;
  }
  template <class V>
  static STABLELIK_STEP void compute(const V* in, V* out) noexcept {
    const Mask<V> below = in[0] <= Standard::bottom;
    const V z = Standard::template end_position<V>(select(below, in[1], in[0]), in[2], in[3]);
    write_record<Standard, Order>(log_tail<typename Standard::Link, Order>(z, below), in, out);
  }
};

template <class Standard, int Order>
struct IntervalRecord : CensoredShape<Order> {
  template <class V>
  static STABLELIK_OUTLINE void compute(const V* in, V* out) noexcept {
    const Jet<V> jet = log_interval<typename Standard::Link, Order, V>(
        Standard::position(in[0], in[2], in[3]), Standard::position(in[1], in[2], in[3]),
        Standard::length(in[0], in[1]), in[3]);
    write_record<Standard, Order>(jet, in, out);
  }
};

template <class Standard, int Order>
struct CensoredRecord
    : Cases<ExactRecord<Standard, Order>,
            Cases<OneSidedRecord<Standard, Order>, IntervalRecord<Standard, Order>>> {
  template <class V, class Require>
  static STABLELIK_INLINE void check_ends(const V* in, Require& require) noexcept {
    require.data(in[0] <= in[1] && in[0] < infinity, 0, "must be finite or -inf, and in order");
    require.data(in[1] > Standard::bottom, 1,
                 Standard::logarithmic ? "must be above 0 for a distribution of positive values"
                                       : "must be finite or inf");
  }
  template <class V, class Require>
  static STABLELIK_INLINE void check(const V* in, Require& require) noexcept {
    check_ends(in, require);
    Standard::check(in[2], in[3], 2, require);
  }
};

}  // namespace stablelik::STABLELIK_TARGET
