// The log-likelihood of an exact, one-sided or interval record, with its derivatives.
#pragma once

#include "stablelik/models/extended_record.hpp"
#include "stablelik/models/faint_derivatives.hpp"
#include "stablelik/models/record.hpp"

namespace stablelik::STABLELIK_TARGET {

/// Inputs: lower, upper, location, scale. Outputs: the value; the derivatives in the location and
/// the scale; the second derivatives in the location, in both, and in the scale.
template <int Order>
struct CensoredShape {
  static constexpr int inputs = 4, outputs = (Order + 1) * (Order + 2) / 2;
};

/// Replaces the derivatives that overflowed or underflowed on the way.
template <class Standard, class V>
STABLELIK_OUTLINE void redo_out_of_range(int order, const Mask<V>& lanes, const Mask<V>& magnified,
                                         const V* in, V* out) noexcept {
  const int outputs = order == 1 ? CensoredShape<1>::outputs : CensoredShape<2>::outputs;
  V sum = out[1];
  for (int i = 2; i < outputs; ++i) sum = sum + out[i];
  const Mask<V> overflowed = lanes && !is_finite(sum);
  if (any(overflowed)) for_each_lane<4, V>(redo_overflows<Standard>, overflowed, in, out, outputs);
  write_faint<typename Standard::Link, V>(order, Standard::takes_log, magnified,
                                          Standard::end_position(in[0], in[2], in[3]),
                                          Standard::end_position(in[1], in[2], in[3]), in, out);
}

/// Writes the outputs from the jet, for the records in `lanes`.
template <class Standard, int Order, class V>
STABLELIK_INLINE void write_record(const Jet<V>& jet, const Mask<V>& lanes, const V* in,
                                   V* out) noexcept {
  Standard::template write<Order>(jet, in[2], in[3], out);
  if constexpr (Order >= 1) {
    constexpr int outputs = CensoredShape<Order>::outputs;
    const V divisor = Standard::takes_log ? min(in[3], 1.0) * min(in[2], 1.0) : in[3];
    const Mask<V> magnified = divisor < 0x1p-32;
    // Of a jet's parts, the last is the first to overflow.
    if (!any(magnified || (lanes && !is_finite(out[outputs - 1])))) return;
    // The rare path is given copies, so that the originals can stay in registers.
    const V record[] = {in[0], in[1], in[2], in[3]};
    V fields[outputs];
    fields[0] = 0.0;
    for (int i = 1; i < outputs; ++i) fields[i] = out[i];
    redo_out_of_range<Standard, V>(Order, Mask<V>(lanes), Mask<V>(magnified), record, fields);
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
    write_record<Standard, Order>(jet, applies(in), in, out);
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
    const Jet<V> jet = log_tail<typename Standard::Link, Order>(z, below);
    write_record<Standard, Order>(jet, applies(in), in, out);
  }
};

template <class Standard, int Order>
struct IntervalRecord : CensoredShape<Order> {
  template <class V>
  static STABLELIK_OUTLINE void compute(const V* in, V* out) noexcept {
    write_record<Standard, Order>(interval_jet<Standard, Order>(in), true, in, out);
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
