// One censored record's log-likelihood and derivatives, under Python's names.
#pragma once

#include "stablelik/models/truncated.hpp"

namespace stablelik::STABLELIK_TARGET {

/// A distribution whose location is given as eta, the log of the prediction in the log families.
template <class Dist>
struct FromEta {};

namespace censored {

/// Conditions a record on low <= Y <= high.
struct Truncation {
  double low, high;
};

/// Fields past the order asked for are 0. The array calls take these structs with T = double*.
template <class T = double>
struct Derivatives {
  T value{}, d_prediction{}, d_scale{}, d2_prediction{}, d2_prediction_scale{}, d2_scale{};
};
template <class T = double>
struct EtaDerivatives {
  T value{}, d_eta{}, d_scale{}, d2_eta{}, d2_eta_scale{}, d2_scale{};
};

template <class Dist>
struct Form {
  using Standard = GivenPrediction<Dist>;
  template <class T>
  using Fields = Derivatives<T>;
  static constexpr const char* location = "prediction";
};
template <class Dist>
struct Form<FromEta<Dist>> {
  using Standard = GivenEta<Dist>;
  template <class T>
  using Fields = EtaDerivatives<T>;
  static constexpr const char* location = "eta";
};

template <class Dist, class T = double>
using DerivativesOf = typename Form<Dist>::template Fields<T>;

/// The model of four inputs, or of six with a truncation range.
template <class Dist, int Order, int Inputs>
using Model = std::conditional_t<Inputs == 4, CensoredRecord<typename Form<Dist>::Standard, Order>,
                                 TruncatedRecord<typename Form<Dist>::Standard, Order>>;

template <class Dist, int Order, int Inputs>
STABLELIK_INLINE DerivativesOf<Dist> evaluate(const double (&in)[Inputs]) noexcept {
  double out[6] = {};
  evaluate_record<Model<Dist, Order, Inputs>>(in, out);
  return {out[0], out[1], out[2], out[3], out[4], out[5]};
}

/// Equal ends are an exact value, and an infinite end is open.
template <class Dist, int Order = 2>
STABLELIK_INLINE DerivativesOf<Dist> derivatives(double lower, double upper, double prediction,
                                                 double scale) noexcept {
  const double in[] = {lower, upper, prediction, scale};
  return evaluate<Dist, Order>(in);
}

template <class Dist, int Order = 2>
STABLELIK_INLINE DerivativesOf<Dist> derivatives(double lower, double upper, double prediction,
                                                 double scale, Truncation range) noexcept {
  const double in[] = {lower, upper, prediction, scale, range.low, range.high};
  return evaluate<Dist, Order>(in);
}

template <class Dist>
STABLELIK_INLINE double pointwise(double lower, double upper, double prediction,
                                  double scale) noexcept {
  return derivatives<Dist, 0>(lower, upper, prediction, scale).value;
}

template <class Dist>
STABLELIK_INLINE double pointwise(double lower, double upper, double prediction, double scale,
                                  Truncation range) noexcept {
  return derivatives<Dist, 0>(lower, upper, prediction, scale, range).value;
}

}  // namespace censored
}  // namespace stablelik::STABLELIK_TARGET
