// Boost.Math's answers, under its default policy, which works in long double. Errors give their
// limits or NaN instead of exceptions.
#define BOOST_MATH_DOMAIN_ERROR_POLICY ignore_error
#define BOOST_MATH_OVERFLOW_ERROR_POLICY ignore_error
#define BOOST_MATH_POLE_ERROR_POLICY ignore_error
#define BOOST_MATH_ROUNDING_ERROR_POLICY ignore_error

#include <boost/math/distributions/cauchy.hpp>
#include <boost/math/distributions/extreme_value.hpp>
#include <boost/math/distributions/logistic.hpp>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/special_functions/expm1.hpp>
#include <boost/math/special_functions/log1p.hpp>
#include <boost/version.hpp>
#include <string>

#include "adapter.hpp"

namespace {

namespace math = boost::math;

template <class F>
adapter::Function unary(F function) {
  return adapter::case_by_case([function](const double* x) { return function(*x); });
}

template <class Distribution>
void add_link(adapter::Functions& functions, const std::string& link) {
  const std::string prefix = "links." + link;
  const Distribution dist;
  functions[prefix + ".cdf"] = unary([dist](double x) { return cdf(dist, x); });
  functions[prefix + ".sf"] = unary([dist](double x) { return cdf(math::complement(dist, x)); });
  functions[prefix + ".pdf"] = unary([dist](double x) { return pdf(dist, x); });
  functions[prefix + ".ppf"] = unary([dist](double p) { return quantile(dist, p); });
#if BOOST_VERSION >= 108200
  functions[prefix + ".logpdf"] = unary([dist](double x) { return logpdf(dist, x); });
  functions[prefix + ".logcdf"] = unary([dist](double x) { return logcdf(dist, x); });
  functions[prefix + ".logsf"] =
      unary([dist](double x) { return logcdf(math::complement(dist, x)); });
#endif
}

}  // namespace

int main(int argc, char** argv) {
  adapter::Functions functions;
  add_link<math::logistic>(functions, "logit");
  add_link<math::normal>(functions, "probit");
  add_link<math::extreme_value>(functions, "loglog");
  add_link<math::cauchy>(functions, "cauchit");
  functions["special.ndtr"] = functions["links.probit.cdf"];
  functions["special.ndtri"] = functions["links.probit.ppf"];
  functions["special.expm1"] = unary([](double x) { return math::expm1(x); });
  functions["special.log1pmx"] = unary([](double x) { return math::log1pmx(x); });
  const std::string version =
      std::to_string(BOOST_VERSION / 100000) + '.' + std::to_string(BOOST_VERSION / 100 % 1000);
  return adapter::answer(argc, argv, "Boost.Math " + version, functions);
}
