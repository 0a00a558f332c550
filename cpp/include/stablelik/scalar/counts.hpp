// One binomial or Poisson record. The first template argument says what the parameter is:
//   binomial::pointwise(successes, trials, p)
//   binomial::pointwise<Probit>(successes, trials, eta)
//   binomial::unit_deviance<binomial::GivenMean>(successes, trials, mean)
//   poisson::pointwise(count, mean)
//   poisson::pointwise<poisson::GivenEta>(count, eta)
// A second one, false, drops the constant.
#pragma once

#include "stablelik/models/count_shortcuts.hpp"
#include "stablelik/models/poisson.hpp"

namespace stablelik::STABLELIK_TARGET {

struct DerivativesInP {
  double value, d_p, d2_p;
};
struct DerivativesInMean {
  double value, d_mean, d2_mean;
};
struct DerivativesInEta {
  double value, d_eta, d2_eta;
};

template <class Model, class... Inputs>
STABLELIK_INLINE double count_value(Inputs... inputs) noexcept {
  const double in[] = {inputs...};
  double out = 0;
  evaluate_record<Model>(in, &out);
  return out;
}

template <class Fields, class Form, bool Constant, class... Inputs>
STABLELIK_INLINE Fields count_derivatives(Inputs... inputs) noexcept {
  const double in[] = {inputs...};
  double out[3];
  evaluate_record<CountRecord<Form, 2, Constant>>(in, out);
  return {out[0], out[1], out[2]};
}

namespace binomial {

/// A link stands for the form that takes its eta.
template <class Given>
using FormOf = std::conditional_t<std::is_base_of_v<Counts, Given>, Given, GivenEta<Given>>;

template <class Given = GivenP, bool Constant = true>
STABLELIK_INLINE double pointwise(double successes, double trials, double parameter) noexcept {
  return count_value<CountRecord<FormOf<Given>, 0, Constant>>(successes, trials, parameter);
}

template <class Given = GivenP, bool Constant = true>
STABLELIK_INLINE auto derivatives(double successes, double trials, double parameter) noexcept {
  using Fields =
      std::conditional_t<std::is_same_v<Given, GivenP>, DerivativesInP, DerivativesInEta>;
  return count_derivatives<Fields, FormOf<Given>, Constant>(successes, trials, parameter);
}

template <class Given = GivenP>
STABLELIK_INLINE double unit_deviance(double successes, double trials, double parameter) noexcept {
  return count_value<UnitDeviance<FormOf<Given>>>(successes, trials, parameter);
}

template <class Given = GivenP>
STABLELIK_INLINE double deviance_residuals(double successes, double trials,
                                           double parameter) noexcept {
  return count_value<DevianceResidual<FormOf<Given>>>(successes, trials, parameter);
}

template <class Link = Logit>
STABLELIK_INLINE double information(double trials, double eta) noexcept {
  return count_value<Information<Link>>(trials, eta);
}

}  // namespace binomial

namespace poisson {

template <class Given = GivenMean, bool Constant = true>
STABLELIK_INLINE double pointwise(double count, double parameter) noexcept {
  return count_value<CountRecord<Given, 0, Constant>>(count, parameter);
}

template <class Given = GivenMean, bool Constant = true>
STABLELIK_INLINE auto derivatives(double count, double parameter) noexcept {
  using Fields =
      std::conditional_t<std::is_same_v<Given, GivenMean>, DerivativesInMean, DerivativesInEta>;
  return count_derivatives<Fields, Given, Constant>(count, parameter);
}

template <class Given = GivenMean>
STABLELIK_INLINE double unit_deviance(double count, double parameter) noexcept {
  return count_value<UnitDeviance<Given>>(count, parameter);
}

template <class Given = GivenMean>
STABLELIK_INLINE double deviance_residuals(double count, double parameter) noexcept {
  return count_value<DevianceResidual<Given>>(count, parameter);
}

}  // namespace poisson
}  // namespace stablelik::STABLELIK_TARGET
