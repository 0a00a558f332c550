// Binomial and Poisson records over arrays. The template arguments are those of scalar/counts.hpp,
// and `records` is {successes, trials, parameter} or {counts, parameter}.
#pragma once

#include "stablelik/array/calls/call.hpp"
#include "stablelik/scalar/counts.hpp"

namespace stablelik::STABLELIK_TARGET::array {

/// Where `derivatives` writes the value and the derivatives in p, the mean or eta. A null field is
/// not wanted.
struct CountColumns {
  double *value{}, *d_parameter{}, *d2_parameter{};
};

namespace binomial {

using STABLELIK_TARGET::binomial::FormOf;
using STABLELIK_TARGET::binomial::GivenMean;
using STABLELIK_TARGET::binomial::GivenP;
using Records = Input[3];

template <class Model, class Given>
Call<3> call(std::size_t n, const Records& records, Input weights = {}) noexcept {
  static constexpr const char* names[] = {"successes", "trials",
                                          std::is_same_v<Given, GivenP>      ? "p"
                                          : std::is_same_v<Given, GivenMean> ? "mean"
                                                                             : "eta"};
  return {model_kernel<Model>(), n, records, names, weights};
}

template <class Given = GivenP, bool Constant = true>
Status pointwise(std::size_t n, const Records& records, double* out) noexcept {
  return call<CountRecord<FormOf<Given>, 0, Constant>, Given>(n, records).write({out});
}

template <class Given = GivenP, bool Constant = true>
Total loglik(std::size_t n, const Records& records, Input weights = {}) {
  return call<CountRecord<FormOf<Given>, 0, Constant>, Given>(n, records, weights).add_up();
}

template <class Given = GivenP, bool Constant = true>
Status derivatives(std::size_t n, const Records& records, const CountColumns& out,
                   Input weights = {}) noexcept {
  return call<CountRecord<FormOf<Given>, 2, Constant>, Given>(n, records, weights)
      .write({out.value, out.d_parameter, out.d2_parameter});
}

template <class Given = GivenP>
Status unit_deviance(std::size_t n, const Records& records, double* out) noexcept {
  return call<UnitDeviance<FormOf<Given>>, Given>(n, records).write({out});
}

template <class Given = GivenP>
Total deviance(std::size_t n, const Records& records, Input weights = {}) {
  return call<UnitDeviance<FormOf<Given>>, Given>(n, records, weights).add_up();
}

template <class Given = GivenP>
Status deviance_residuals(std::size_t n, const Records& records, double* out) noexcept {
  return call<DevianceResidual<FormOf<Given>>, Given>(n, records).write({out});
}

/// `records` is {trials, eta}.
template <class Link = Logit>
Status information(std::size_t n, const Input (&records)[2], double* out) noexcept {
  const char* const names[] = {"trials", "eta"};
  using Model = STABLELIK_TARGET::binomial::Information<Link>;
  return Call<2>{model_kernel<Model>(), n, records, names}.write({out});
}

}  // namespace binomial

namespace poisson {

using STABLELIK_TARGET::poisson::GivenMean;
using Records = Input[2];

template <class Model, class Given>
Call<2> call(std::size_t n, const Records& records, Input weights = {}) noexcept {
  static constexpr const char* names[] = {"counts",
                                          std::is_same_v<Given, GivenMean> ? "mean" : "eta"};
  return {model_kernel<Model>(), n, records, names, weights};
}

template <class Given = GivenMean, bool Constant = true>
Status pointwise(std::size_t n, const Records& records, double* out) noexcept {
  return call<CountRecord<Given, 0, Constant>, Given>(n, records).write({out});
}

template <class Given = GivenMean, bool Constant = true>
Total loglik(std::size_t n, const Records& records, Input weights = {}) {
  return call<CountRecord<Given, 0, Constant>, Given>(n, records, weights).add_up();
}

template <class Given = GivenMean, bool Constant = true>
Status derivatives(std::size_t n, const Records& records, const CountColumns& out,
                   Input weights = {}) noexcept {
  return call<CountRecord<Given, 2, Constant>, Given>(n, records, weights)
      .write({out.value, out.d_parameter, out.d2_parameter});
}

template <class Given = GivenMean>
Status unit_deviance(std::size_t n, const Records& records, double* out) noexcept {
  return call<UnitDeviance<Given>, Given>(n, records).write({out});
}

template <class Given = GivenMean>
Total deviance(std::size_t n, const Records& records, Input weights = {}) {
  return call<UnitDeviance<Given>, Given>(n, records, weights).add_up();
}

template <class Given = GivenMean>
Status deviance_residuals(std::size_t n, const Records& records, double* out) noexcept {
  return call<DevianceResidual<Given>, Given>(n, records).write({out});
}

}  // namespace poisson
}  // namespace stablelik::STABLELIK_TARGET::array
