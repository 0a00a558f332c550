#include <cstdio>
#include <limits>
#include <stablelik/array.hpp>
#include <vector>

int main() {
  namespace sl = stablelik;
  constexpr double inf = std::numeric_limits<double>::infinity();

  // One value at a time.
  std::printf("log_ndtr(-40) = %.10f\n", sl::log_ndtr(-40.0));
  std::printf("narrow cell   = %.10f\n", sl::log_cell<sl::Probit>(0.0, 1e-20));

  // Three concentrations, and one below a quantification limit of 0.05.
  const std::vector<double> lower = {2.1, 0.9, 0.3, -inf};
  const std::vector<double> upper = {2.1, 0.9, 0.3, 0.05};
  const std::vector<double> prediction = {2.0, 1.0, 0.4, 0.2};
  const auto [loglik, status] =
      sl::array::censored::loglik<sl::Lognormal>(lower.size(), {lower, upper, prediction, 0.3});
  if (!status.ok()) {
    std::printf("%s[%zu] %s\n", status.argument, status.record, status.rule);
    return 1;
  }
  std::printf("loglik        = %.10f\n", loglik);
}
