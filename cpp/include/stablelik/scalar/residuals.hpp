// One record's BQL probability and normal scores, under Python's names.
#pragma once

#include "stablelik/models/residuals.hpp"
#include "stablelik/scalar/censored.hpp"

namespace stablelik::STABLELIK_TARGET::residuals {

using censored::Truncation;

/// In Python it is Observations that checks the limit.
template <class Dist, bool Log>
struct ProbabilityModel : BqlProbability<typename censored::Form<Dist>::Standard, Log> {
  template <class V, class Require>
  static STABLELIK_INLINE void check(const V* in, Require& require) noexcept {
    require.data(!is_nan(in[6]), 6, "must be a number");
    BqlProbability<typename censored::Form<Dist>::Standard, Log>::check(in, require);
  }
};

template <class Dist>
using QuantileModel = QuantileScore<typename censored::Form<Dist>::Standard>;

/// Takes {value, value, prediction, scale, lloq, uloq}, which checks the limits as a range.
template <class Dist, class Standard = typename censored::Form<Dist>::Standard>
struct ConditionalModel : ResidualShape<Standard, 6> {
  template <class V>
  static STABLELIK_INLINE void compute(const V* in, V* out) noexcept {
    const V with_limits[] = {in[0], in[1], in[2], in[3], in[4], in[5], in[4], in[5]};
    ConditionalScore<Standard>::compute(with_limits, out);
  }
};

/// P(Y < lloq) or, with `Log`, its log.
template <class Dist, bool Log = false>
STABLELIK_INLINE double bql_probability(double lloq, double prediction, double scale,
                                        Truncation range = {-infinity, infinity}) noexcept {
  const double in[] = {-infinity, infinity, prediction, scale, range.low, range.high, lloq};
  double out = 0;
  evaluate_record<ProbabilityModel<Dist, Log>>(in, &out);
  return out;
}

/// The normal score of the point with `fraction` of the record's probability below it. A uniform
/// random fraction gives the randomized score.
template <class Dist>
STABLELIK_INLINE double quantile(double lower, double upper, double prediction, double scale,
                                 double fraction,
                                 Truncation range = {-infinity, infinity}) noexcept {
  const double in[] = {lower, upper, prediction, scale, range.low, range.high, fraction};
  double out = 0;
  evaluate_record<QuantileModel<Dist>>(in, &out);
  return out;
}

/// The normal score of a quantified value, given that it lies between its limits.
template <class Dist>
STABLELIK_INLINE double conditional(double value, double prediction, double scale, double lloq,
                                    double uloq = infinity) noexcept {
  const double in[] = {value, value, prediction, scale, lloq, uloq};
  double out = 0;
  evaluate_record<ConditionalModel<Dist>>(in, &out);
  return out;
}

}  // namespace stablelik::STABLELIK_TARGET::residuals
