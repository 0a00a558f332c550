// The loops that features/cpp.py times: scalar calls beside the C library and Boost.Math, and array
// calls. Each takes n records from x and y, and writes to out.
#include <cmath>
#include <stablelik/array.hpp>

#if __has_include(<boost/math/distributions/normal.hpp>)
// Boost's fastest setting. By default it works in long double, which is several times slower.
#define BOOST_MATH_PROMOTE_DOUBLE_POLICY false
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/poisson.hpp>
#include <boost/math/special_functions/expm1.hpp>
#define WITH_BOOST
#endif

namespace sl = stablelik;

#define CALL(name)                                                                         \
  extern "C" void name(std::size_t n, const double* xs, [[maybe_unused]] const double* ys, \
                       double* out)

#define LOOP(name, expression)                 \
  CALL(name) {                                 \
    for (std::size_t i = 0; i < n; ++i) {      \
      const double x = xs[i];                  \
      [[maybe_unused]] const double y = ys[i]; \
      out[i] = (expression);                   \
    }                                          \
  }

namespace {

double libm_cdf(double x) { return 0.5 * std::erfc(-x * M_SQRT1_2); }

}  // namespace

LOOP(ours_expm1, sl::expm1(x))
LOOP(ours_ndtr, sl::ndtr(x))
LOOP(ours_log_ndtr, sl::log_ndtr(x))
LOOP(ours_ndtri, sl::ndtri(x))
LOOP(ours_log1pexp, sl::log1pexp(x))
LOOP(ours_log_cell, sl::log_cell<sl::Probit>(x, y))
LOOP(ours_poisson, sl::poisson::pointwise(x, y))

LOOP(libm_expm1, std::expm1(x))
LOOP(libm_ndtr, libm_cdf(x))
LOOP(libm_log_ndtr, std::log(libm_cdf(x)))
LOOP(libm_log1pexp, std::log1p(std::exp(x)))
LOOP(libm_log_cell, std::log(libm_cdf(y) - libm_cdf(x)))
LOOP(libm_poisson, (x * std::log(y)) - y - std::lgamma(x + 1))

#ifdef WITH_BOOST
namespace math = boost::math;
LOOP(boost_expm1, math::expm1(x))
LOOP(boost_ndtr, cdf(math::normal(), x))
LOOP(boost_log_ndtr, std::log(cdf(math::normal(), x)))
LOOP(boost_ndtri, quantile(math::normal(), x))
LOOP(boost_log_cell, std::log(cdf(math::normal(), y) - cdf(math::normal(), x)))
LOOP(boost_poisson, std::log(pdf(math::poisson(y), x)))
#endif

CALL(array_log_ndtr) { sl::array::log_ndtr(n, xs, out); }
CALL(array_log_cell) { sl::array::log_cell<sl::Probit>(n, {xs, ys}, out); }
CALL(array_poisson) { *out = sl::array::poisson::loglik(n, {xs, ys}).value; }
CALL(array_censored) { *out = sl::array::censored::loglik<sl::Normal>(n, {xs, ys, 0.5, 2}).value; }
