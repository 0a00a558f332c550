// The censored log-likelihood over arrays. `records` is {lower, upper, prediction, scale}, or
// {lower, upper, prediction, scale, low, high} under truncation.
#pragma once

#include "stablelik/array/calls/call.hpp"
#include "stablelik/scalar/censored.hpp"

namespace stablelik::STABLELIK_TARGET::array::censored {

/// Where `derivatives` writes each field. A null one is not wanted.
template <class Dist>
using Columns = STABLELIK_TARGET::censored::DerivativesOf<Dist, double*>;

template <class Dist, int Order, std::size_t Inputs>
Call<Inputs> call(std::size_t n, const Input (&records)[Inputs], Input weights) noexcept {
  static_assert(Inputs == 4 || Inputs == 6,
                "give {lower, upper, prediction, scale}, followed by low and high if truncated");
  namespace scalar = STABLELIK_TARGET::censored;
  static constexpr const char* names[] = {"lower", "upper", scalar::Form<Dist>::location,
                                          "scale", "low",   "high"};
  return {model_kernel<scalar::Model<Dist, Order, Inputs>>(), n, records, names, weights};
}

template <class Dist, std::size_t Inputs>
Status pointwise(std::size_t n, const Input (&records)[Inputs], double* out) noexcept {
  return call<Dist, 0>(n, records, {}).write({out});
}

template <class Dist, std::size_t Inputs>
Total loglik(std::size_t n, const Input (&records)[Inputs], Input weights = {}) {
  return call<Dist, 0>(n, records, weights).add_up();
}

template <class Dist, int Order = 2, std::size_t Inputs>
Status derivatives(std::size_t n, const Input (&records)[Inputs], const Columns<Dist>& out,
                   Input weights = {}) noexcept {
  const auto [value, d_location, d_scale, d2_location, d2_both, d2_scale] = out;
  return call<Dist, Order>(n, records, weights)
      .write({value, d_location, d_scale, d2_location, d2_both, d2_scale});
}

}  // namespace stablelik::STABLELIK_TARGET::array::censored
