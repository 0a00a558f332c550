// Python's view of the design sums and of the censored regression's passes.
#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <vector>

#include "../bindings.hpp"
#include "arrays.hpp"
#include "censored_passes.hpp"
#include "design_sums.hpp"

namespace stablelik::fit {
namespace {

/// From (lower, upper, low, high, weights, offset, the kernel's name, logarithmic).
CensoredRecords read_records(const py::tuple& parts) {
  const std::size_t n = py::len(parts[0]);
  return {n,
          view(parts[0], n),
          view(parts[1], n),
          view(parts[2], n),
          view(parts[3], n),
          view(parts[4], n),
          view(parts[5], n),
          &find_kernel(parts[6].cast<std::string>().c_str()),
          parts[7].cast<bool>()};
}

py::object to_array(const std::vector<double>& values, std::initializer_list<std::size_t> shape) {
  const NewArray result(shape);
  std::copy(values.begin(), values.end(), result.data);
  return result.array;
}

double largest(py::handle array) {
  const std::size_t size = size_of(array);
  const STABLELIK_TARGET::DefaultArithmetic arithmetic;
  return column_routines().largest(memory(array, size), size);
}

py::object column_summaries(const py::tuple& arrays, py::handle weight_array, std::size_t n) {
  const Covariates columns = plain_covariates(arrays, n);
  const Column weights = view(weight_array, n);
  std::vector<double> table;
  for (const auto& column : long_work([&] { return summarize_columns(columns, weights, n); })) {
    table.insert(table.end(), {column.low, column.high, column.sum});
  }
  return to_array(table, {arrays.size(), 3});
}

py::object design_gram(const py::tuple& parts, py::handle weight_array, std::size_t n) {
  const Covariates covariates = read_covariates(parts, n);
  const Column weights = view(weight_array, n);
  const auto pass = [&] { return gram_matrix(covariates, weights, n); };
  return to_array(long_work(pass), {covariates.n_columns(), covariates.n_columns()});
}

py::tuple design_scaling(const py::tuple& arrays, py::handle summary_array, py::handle weight_array,
                         std::size_t n, double total_weight, bool centred) {
  const Covariates columns = plain_covariates(arrays, n);
  const std::size_t count = arrays.size();
  const double* row = memory(summary_array, 3 * count);
  std::vector<ColumnSummary> summaries;
  for (; summaries.size() < count; row += 3) summaries.push_back({row[0], row[1], row[2]});
  const Column weights = view(weight_array, n);
  const Scaling found = long_work(
      [&] { return find_scaling(columns, summaries, weights, n, total_weight, centred); });
  return py::make_tuple(to_array(found.centre, {count}), to_array(found.spread, {count}),
                        to_array(found.gram, {count + 1, count + 1}), found.first_constant);
}

py::tuple censored_survey(const py::tuple& parts) {
  const CensoredRecords records = read_records(parts);
  const Survey found = long_work([&] { return survey(records); });
  py::list counts;
  for (const std::size_t count : found.counts) counts.append(count);
  return py::make_tuple(counts, found.exact_weight, found.lowest_upper, found.highest_lower,
                        found.largest_offset, found.first_impossible);
}

py::object censored_residual_moments(const py::tuple& record_parts,
                                     const py::tuple& covariate_parts, py::handle coef_array,
                                     double origin, double unit, double first, double last) {
  const CensoredRecords records = read_records(record_parts);
  const Covariates covariates = read_covariates(covariate_parts, records.size);
  const double* coef = memory(coef_array, covariates.n_columns());
  const std::vector<double> moments = long_work(
      [&] { return residual_moments(records, covariates, coef, {origin, unit}, {first, last}); });
  return to_array(moments, {moments.size()});
}

py::tuple censored_newton_system(const py::tuple& record_parts, const py::tuple& covariate_parts,
                                 py::handle coef_array, double scale, double origin, double unit,
                                 py::handle gram_array) {
  const CensoredRecords records = read_records(record_parts);
  const Covariates covariates = read_covariates(covariate_parts, records.size);
  const double* coef = memory(coef_array, covariates.n_columns());
  const double* gram = memory(gram_array, covariates.n_columns() * covariates.n_columns());
  const NewtonSystem system = long_work(
      [&] { return newton_system(records, covariates, coef, scale, {origin, unit}, gram); });
  const std::size_t size = system.gradient.size();
  return py::make_tuple(system.value, to_array(system.gradient, {size}),
                        to_array(system.information, {size, size}));
}

const Binding binding([](py::module_& module) {
  module.def("largest", &largest);
  module.def("design_scaling", &design_scaling);
  module.def("column_summaries", &column_summaries);
  module.def("design_gram", &design_gram);
  module.def("censored_survey", &censored_survey);
  module.def("censored_residual_moments", &censored_residual_moments);
  module.def("censored_newton_system", &censored_newton_system);
});

}  // namespace
}  // namespace stablelik::fit
