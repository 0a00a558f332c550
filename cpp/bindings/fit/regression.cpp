// Python's view of the design sums and of the censored regression's passes.
#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "../bindings.hpp"
#include "censored_passes.hpp"
#include "design_sums.hpp"

namespace stablelik::fit {
namespace {

/// A view of an aligned vector of n doubles, or an absent column for None. The caller's arguments
/// keep the memory alive for the length of the call.
Column view(py::handle object, std::size_t n) {
  if (object.is_none()) return {};
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  if (!PyArray_Check(object.ptr()) || PyArray_TYPE(array) != NPY_DOUBLE ||
      !PyArray_ISBEHAVED_RO(array) || PyArray_NDIM(array) != 1 ||
      static_cast<std::size_t>(PyArray_DIM(array, 0)) != n) {
    throw py::value_error("expected an aligned vector of " + std::to_string(n) + " doubles");
  }
  return {static_cast<const double*>(PyArray_DATA(array)),
          PyArray_STRIDE(array, 0) / npy_intp{sizeof(double)}};
}

std::vector<double> copy_of(py::handle object, std::size_t n) {
  const Column column = view(object, n);
  std::vector<double> values(n);
  for (std::size_t i = 0; i < n; ++i) values[i] = column.value_or(i, 0);
  return values;
}

Covariates plain_covariates(const py::tuple& arrays, std::size_t n) {
  Covariates covariates;
  for (const py::handle array : arrays) {
    const Column column = view(array, n);
    covariates.columns.push_back({column.data, column.stride, 0, 1});
  }
  return covariates;
}

/// From (columns, centre, spread).
Covariates read_covariates(const py::tuple& parts, std::size_t n) {
  Covariates covariates = plain_covariates(parts[0], n);
  const Column centre = view(parts[1], covariates.columns.size());
  const Column spread = view(parts[2], covariates.columns.size());
  for (std::size_t j = 0; j < covariates.columns.size(); ++j) {
    covariates.columns[j].centre = centre[j];
    covariates.columns[j].factor = 1 / spread[j];
  }
  return covariates;
}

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

/// A vector or, given the length of its rows, a matrix.
py::object to_array(const std::vector<double>& values, std::size_t row = 0) {
  const npy_intp shape[] = {static_cast<npy_intp>(values.size() / std::max<std::size_t>(row, 1)),
                            static_cast<npy_intp>(row)};
  py::object array = owned(PyArray_SimpleNew(row == 0 ? 1 : 2, shape, NPY_DOUBLE));
  void* data = PyArray_DATA(reinterpret_cast<PyArrayObject*>(array.ptr()));
  std::copy(values.begin(), values.end(), static_cast<double*>(data));
  return array;
}

void check_for_interrupt() {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

template <class Pass>
auto without_gil(Pass pass) {
  const py::gil_scoped_release released;
  return pass();
}

py::object column_summaries(const py::tuple& arrays, py::handle weight_array, std::size_t n) {
  const Covariates columns = plain_covariates(arrays, n);
  const Column weights = view(weight_array, n);
  std::vector<double> table;
  for (const auto& column : without_gil([&] { return summarize_columns(columns, weights, n); })) {
    table.insert(table.end(), {column.low, column.high, column.sum});
  }
  return to_array(table, 3);
}

py::object design_gram(const py::tuple& parts, py::handle weight_array, std::size_t n) {
  const Covariates covariates = read_covariates(parts, n);
  const Column weights = view(weight_array, n);
  const auto pass = [&] { return gram_matrix(covariates, weights, n, check_for_interrupt); };
  return to_array(without_gil(pass), covariates.n_rows());
}

py::tuple censored_survey(const py::tuple& parts) {
  const CensoredRecords records = read_records(parts);
  const Survey found = without_gil([&] { return survey(records); });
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
  const std::vector<double> coef = copy_of(coef_array, covariates.n_rows());
  return to_array(without_gil([&] {
    return residual_moments(records, covariates, coef.data(), {origin, unit}, {first, last},
                            check_for_interrupt);
  }));
}

py::tuple censored_newton_system(const py::tuple& record_parts, const py::tuple& covariate_parts,
                                 py::handle coef_array, double scale, double origin, double unit,
                                 bool less_gram) {
  const CensoredRecords records = read_records(record_parts);
  const Covariates covariates = read_covariates(covariate_parts, records.size);
  const std::vector<double> coef = copy_of(coef_array, covariates.n_rows());
  const NewtonSystem system = without_gil([&] {
    return newton_system(records, covariates, coef.data(), scale, {origin, unit}, less_gram,
                         check_for_interrupt);
  });
  return py::make_tuple(system.value, to_array(system.gradient),
                        to_array(system.information, system.gradient.size()));
}

const Binding binding([](py::module_& module) {
  module.def("column_summaries", &column_summaries);
  module.def("design_gram", &design_gram);
  module.def("censored_survey", &censored_survey);
  module.def("censored_residual_moments", &censored_residual_moments);
  module.def("censored_newton_system", &censored_newton_system);
});

}  // namespace
}  // namespace stablelik::fit
