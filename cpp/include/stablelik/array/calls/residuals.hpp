// BQL probabilities and normal scores over arrays.
#pragma once

#include "stablelik/array/calls/families.hpp"
#include "stablelik/families/residuals.hpp"

namespace stablelik::STABLELIK_TARGET::array::residuals {

using namespace STABLELIK_TARGET::residuals;

/// An argument that may be left out.
template <std::size_t Position, std::size_t Given>
Input given_or(const Input (&records)[Given], [[maybe_unused]] double fallback) noexcept {
  if constexpr (Position < Given) {
    return records[Position];
  } else {
    return fallback;
  }
}

/// `records` is {lloq, prediction, scale}, followed by low and high under truncation.
template <class Dist, bool Log = false, std::size_t Given>
Status bql_probability(std::size_t n, const Input (&records)[Given], double* out) noexcept {
  static_assert(Given == 3 || Given == 5, "give {lloq, prediction, scale[, low, high]}");
  const Input low = given_or<3>(records, -infinity), high = given_or<4>(records, infinity);
  const Input inputs[] = {-infinity, infinity, records[1], records[2], low, high, records[0]};
  return model_call<ProbabilityModel<Dist, Log>>(given_limits, n, inputs).write(out);
}

/// `records` is {lower, upper, prediction, scale, fraction}, then low and high under truncation.
template <class Dist, std::size_t Given>
Status quantile(std::size_t n, const Input (&records)[Given], double* out) noexcept {
  static_assert(Given == 5 || Given == 7,
                "give {lower, upper, prediction, scale, fraction[, low, high]}");
  const Input low = given_or<5>(records, -infinity), high = given_or<6>(records, infinity);
  const Input inputs[] = {records[0], records[1], records[2], records[3], low, high, records[4]};
  return model_call<QuantileModel<Dist>>(given_fraction, n, inputs).write(out);
}

/// `records` is {value, prediction, scale, lloq}, followed by uloq if there is one.
template <class Dist, std::size_t Given>
Status conditional(std::size_t n, const Input (&records)[Given], double* out) noexcept {
  static_assert(Given == 4 || Given == 5, "give {value, prediction, scale, lloq[, uloq]}");
  const Input uloq = given_or<4>(records, infinity);
  const Input inputs[] = {records[0], records[0], records[1], records[2], records[3], uloq};
  return model_call<ConditionalModel<Dist>>(ConditionalModel<Dist>::signature, n, inputs)
      .write(out);
}

}  // namespace stablelik::STABLELIK_TARGET::array::residuals
