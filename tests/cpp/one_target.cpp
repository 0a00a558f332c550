// Compiled twice, for two instruction sets, with ENTRY as its function's name; WITH_MAIN adds a
// main.
#include <cstdio>
#include <stablelik/array.hpp>

namespace sl = stablelik;

double narrow();
double wide();

double ENTRY() {
  constexpr std::size_t n = 2000;
  static double x[n];
  static double slopes[n];
  const double intercepts[] = {1, -1};
  double d_intercepts[2];
  sl::array::log_ndtr(n, -40.0, x);
  return sl::log_ndtr(-40.0) + sl::log_cell<sl::Probit>(9, 10) +
         sl::array::censored::loglik<sl::Normal>(n, {x, x, x, 1}).value +
         sl::array::ordinal::gradient<sl::Logit>(n, intercepts, {1, 0.0}, d_intercepts, slopes)
             .value;
}

#ifdef WITH_MAIN
int main(int argc, char**) { std::printf("%.6f\n", argc > 1 ? wide() : narrow()); }
#endif
