// Derivatives of a censored record in extended range. In doubles a jet overflows far out in a tail,
// and so does the reciprocal of a tiny scale or prediction, though their product may be finite.
#pragma once

#include <type_traits>

#include "stablelik/families/censored/cell_jets.hpp"
#include "stablelik/families/record.hpp"
#include "stablelik/math/extended.hpp"

namespace stablelik::STABLELIK_TARGET {

/// Calls redo(in, out) on each record in `lanes`, as doubles. It may write up to six outputs.
template <int Inputs, class V>
STABLELIK_OUTLINE void for_each_lane(void (*redo)(const double*, double*), const Mask<V>& lanes,
                                     const V* in, V* out, int outputs) noexcept {
  const V chosen = select(lanes, 1.0, 0.0);
  for (std::size_t at = 0; at < sizeof(V); at += sizeof(double)) {
    const auto read = [at](const V& x) {
      double lane = 0;
      ::memcpy(&lane, reinterpret_cast<const char*>(&x) + at, sizeof lane);
      return lane;
    };
    if (read(chosen) == 0) continue;
    double record[Inputs], fields[6] = {};
    for (int i = 0; i < Inputs; ++i) record[i] = read(in[i]);
    for (int i = 0; i < outputs; ++i) fields[i] = read(out[i]);
    redo(record, fields);
    for (int i = 0; i < outputs; ++i) {
      ::memcpy(reinterpret_cast<char*>(out + i) + at, fields + i, sizeof(double));
    }
  }
}

STABLELIK_INLINE Jet<Extended> extended(const Jet<double>& jet) noexcept {
  return {jet.value, jet.d_eta, jet.d_scale, jet.d2_eta, jet.d2_eta_scale, jet.d2_scale};
}

/// Whether a cell in z is so far out that its derivatives are those of the density at its nearer
/// end, to the last digit. Nearer in, no jet exceeds 2^200.
template <class Link, class V>
STABLELIK_INLINE Mask<V> is_asymptotic(const V& lower, const V& upper) noexcept {
  return lower > (std::is_same_v<Link, Cloglog> ? 100 : 0x1p90) || upper < -0x1p90;
}

/// The derivatives of the log density there.
template <class Link>
STABLELIK_INLINE Curve<Extended> asymptote(const Extended& z) noexcept {
  if constexpr (std::is_same_v<Link, Probit>) return {0.0, -z, -1.0};
  if (z < 0.0) return {0.0, 1.0, 0.0};
  if constexpr (std::is_same_v<Link, Logit>) return {0.0, -1.0, 0.0};
  return {0.0, -exp<Extended>(z), -exp<Extended>(z)};
}

/// The jet of a record of any kind. Inputs: lower, upper, location, scale.
template <class Standard>
STABLELIK_OUTLINE Jet<Extended> extended_record(const double* in) noexcept {
  using Link = typename Standard::Link;
  const double lower = Standard::end_position(in[0], in[2], in[3]);
  const double upper = Standard::end_position(in[1], in[2], in[3]);
  const bool open_below = in[0] <= Standard::bottom, open_above = in[1] == infinity;
  Jet<double> jet{0.0};
  if (in[0] == in[1]) {
    jet = at_position<2>(Link::template log_pdf<2>(lower), lower) +
          log_length(-Standard::log_jacobian(in[0], in[3]));
  } else if (open_below || open_above) {
    jet = log_tail<Link, 2>(open_below ? upper : lower, open_below);
  } else {
    jet = interval_jet<Standard, 2>(in);
  }
  if (!is_asymptotic<Link>(lower, upper)) return extended(jet);

  const Extended z = Standard::template position<Extended>(in[lower > 0 ? 0 : 1], in[2], in[3]);
  Jet<Extended> far = at_position<2>(asymptote<Link>(z), z);
  far.value = jet.value;
  return far;
}

/// a - b, with 0 for a derivative that is only rounding error. Each of b's is a sum of terms as
/// large as the largest of them.
STABLELIK_INLINE Jet<Extended> significant_difference(const Jet<Extended>& a,
                                                      const Jet<Extended>& b) noexcept {
  const Extended first = max(abs(b.d_eta), abs(b.d_scale));
  const Extended second = max(max(abs(b.d2_eta), abs(b.d2_eta_scale)), abs(b.d2_scale));
  const Extended rounding = max(first, second) * 0x1p-47;
  const auto less = [&](const Extended& x, const Extended& y) {
    return select(abs(x - y) < rounding, 0.0, x - y);
  };
  return {a.value - b.value,
          less(a.d_eta, b.d_eta),
          less(a.d_scale, b.d_scale),
          less(a.d2_eta, b.d2_eta),
          less(a.d2_eta_scale, b.d2_eta_scale),
          less(a.d2_scale, b.d2_scale)};
}

/// As Standardizer::write, at order 2.
template <class Standard>
STABLELIK_OUTLINE void write_extended(Jet<Extended> jet, const double* in, double* out) noexcept {
  const Extended per_scale = Extended(1.0) / in[3];
  Extended per_location = per_scale;
  if constexpr (Standard::takes_log) {
    per_location = per_scale / abs(in[2]);
    jet.d2_eta = derivative_sum(jet.d2_eta, -jet.d_eta * in[3]);
  }
  out[0] = jet.value.rounded();
  out[1] = absorbing_product(jet.d_eta, per_location).rounded();
  out[2] = absorbing_product(jet.d_scale, per_scale).rounded();
  out[3] = absorbing_product(jet.d2_eta, per_location * per_location).rounded();
  out[4] = absorbing_product(jet.d2_eta_scale, per_location * per_scale).rounded();
  out[5] = absorbing_product(jet.d2_scale, per_scale * per_scale).rounded();
}

/// Replaces those derivatives of a record without truncation that are not finite.
template <class Standard>
STABLELIK_OUTLINE void redo_overflows(const double* in, double* out) noexcept {
  Conjunction<double> valid;
  Standard::check(in[2], in[3], 2, valid);
  if (!valid.holds) return;
  double fields[6];
  write_extended<Standard>(extended_record<Standard>(in), in, fields);
  for (int i = 1; i < 6; ++i) out[i] = is_finite(out[i]) ? out[i] : fields[i];
}

}  // namespace stablelik::STABLELIK_TARGET
