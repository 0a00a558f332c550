// Python's view of the ordinal fit's passes. Python owns every array, so a fit can be pickled.
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "../bindings.hpp"
#include "../registry.hpp"
#include "arrays.hpp"
#include "ordinal_groups.hpp"
#include "ordinal_pass.hpp"
#include "ordinal_terms.hpp"
#include "skyline.hpp"
#include "stablelik/array/threads.hpp"

namespace stablelik::ordinal_fit {
namespace {

using fit::memory;
using fit::NewArray;
using fit::width_of;
using fit::without_gil;

const RowRoutines& row_routines() {
  static const auto* const routines = static_cast<const RowRoutines*>(find_table("rows"));
  return *routines;
}

const Kernel& cell_kernel(py::handle records) {
  const auto link = records.attr("link").cast<std::string>();
  return find_kernel(("cell_derivatives/" + link + "/2").c_str());
}

Rows read_rows(py::handle matrix, std::size_t n) {
  const std::size_t width = width_of(matrix);
  return {memory(matrix, n * width), width};
}

/// From ordinal._records.Records.
OrdinalRecords read_records(py::handle source) {
  OrdinalRecords records = {};
  const std::size_t n = records.size = py::len(source.attr("level"));
  records.n_intercepts = source.attr("n_intercepts").cast<std::int32_t>();
  records.level = memory<std::int32_t>(source.attr("level"), n);
  records.highest = memory<std::int32_t>(source.attr("highest"), n);
  records.weights = memory(source.attr("weights"), n);
  records.offset = memory(source.attr("offset"), n);
  records.x = read_rows(source.attr("x"), n);
  records.z = read_rows(source.attr("z"), n);
  records.node_size = source.attr("node_size").cast<std::size_t>();
  records.shape = memory(source.attr("shape"), static_cast<std::size_t>(records.n_intercepts));
  if (records.z.width > 0) {
    records.effects = records.shape == nullptr ? Effects::kFree : Effects::kConstrained;
  }
  records.routines = &row_routines();
  return records;
}

const double* read_parameters(const OrdinalRecords& records, py::handle parameters) {
  return memory(parameters, records.n_nodes() + records.border_width());
}

Cells rows_of_three(double* data, std::size_t n) { return {data, data + n, data + 2 * n}; }

void gather(const py::tuple& parts, py::handle place_array, py::handle matrix) {
  const std::size_t n = py::len(place_array);
  const fit::Covariates covariates = fit::read_covariates(parts, n);
  const auto* place = memory<std::int64_t>(place_array, n);
  const std::size_t width = width_of(matrix);
  double* rows = memory(matrix, py::len(matrix) * width);
  without_gil([&] { gather_rows(covariates.columns, place, n, rows, width); });
}

py::object cells(py::handle source, py::handle parameter_array, bool movements) {
  const OrdinalRecords records = read_records(source);
  const double* parameters = read_parameters(records, parameter_array);
  const NewArray result({3, records.size});
  const Cells out = rows_of_three(result.data, records.size);
  without_gil([&] { (movements ? find_all_movements : find_all_cells)(records, parameters, out); });
  return result.array;
}

/// One pass: at `parameters`, or over known `terms` (the gradient alone if they are just slopes).
/// Returns the value, the gradient's two parts, and then the arrays of the information.
py::list sums(py::handle source, py::handle parameter_array, py::handle term_array, bool reflect,
              double ridge, bool keep_links) {
  const OrdinalRecords records = read_records(source);
  const Kernel& kernel = cell_kernel(source);
  const double* parameters = read_parameters(records, parameter_array);
  const std::size_t n_terms = parameters != nullptr ? std::size_t{kTermCount} : py::len(term_array);
  const double* terms = memory(term_array, n_terms * records.size);
  const Schedule schedule = make_schedule(records, STABLELIK_TARGET::get_num_threads());

  py::list result;
  const auto table = [&](std::initializer_list<std::size_t> shape) {
    const NewArray zeros(shape, true);
    result.append(zeros.array);
    return zeros.data;
  };
  const std::size_t w = records.effects == Effects::kFree ? records.z.width : 1;
  const std::size_t width = records.border_width();
  Sums out = {};
  out.node_gradient = table({schedule.n_rows, w});
  out.border_gradient = table({width});
  if (n_terms == kTermCount) {
    out.ground = table({schedule.n_rows, records.node_size, w});
    out.link = table({schedule.n_rows, records.node_size, w});
    out.border = table({schedule.n_rows * records.node_size, width});
    out.corner = table({width, width});
    double* record_links = table({keep_links ? records.size : 0});
    out.record_links = keep_links ? record_links : nullptr;
  }
  const Damping damping = {reflect, ridge};
  const double value = without_gil([&] {
    if (terms == nullptr) return accumulate(records, schedule, kernel, parameters, damping, out);
    accumulate_known(records, schedule, terms, damping, out);
    return 0.0;
  });
  result.insert(0, value);
  return result;
}

/// From ordinal._layout.Factor.
Skyline read_skyline(py::handle source) {
  const std::size_t size = py::len(source.attr("pivots"));
  const auto* starts = memory<std::int64_t>(source.attr("starts"), size + 1);
  return {size, starts, memory(source.attr("links"), static_cast<std::size_t>(starts[size])),
          memory(source.attr("pivots"), size)};
}

template <auto kRoutine>
void half_solve(py::handle source, py::handle border, py::handle vector) {
  const Skyline matrix = read_skyline(source);
  const Rows reduced = read_rows(border, matrix.size);
  double* values = memory(vector, matrix.size + reduced.width);
  without_gil([&] { kRoutine(matrix, row_routines(), reduced, values); });
}

void find_inverse_diagonal(py::handle source, py::handle diagonal) {
  const Skyline matrix = read_skyline(source);
  double* values = memory(diagonal, matrix.size);
  without_gil([&] { inverse_diagonal(matrix, values); });
}

bool factor_skyline(py::handle source) {
  const Skyline matrix = read_skyline(source);
  return without_gil([&] { return factor(matrix); });
}

py::object forward_rows(py::handle source, py::handle border) {
  const Skyline matrix = read_skyline(source);
  const std::size_t width = width_of(border);
  double* rows = memory(border, matrix.size * width);
  const NewArray gram({width, width}, true);
  without_gil([&] { forward_border(matrix, row_routines(), rows, width, gram.data); });
  return gram.array;
}

void backward_rows(py::handle source, py::handle border) {
  const Skyline matrix = read_skyline(source);
  const std::size_t width = width_of(border);
  double* rows = memory(border, matrix.size * width);
  without_gil([&] { backward_border(matrix, rows, width); });
}

/// From ordinal._groups.Grouping.
Groups read_groups(py::handle source, std::size_t n) {
  const std::size_t size = py::len(source.attr("starts")) - 1;
  return {size, memory<std::int64_t>(source.attr("starts"), size + 1),
          memory<std::int64_t>(source.attr("members"), n)};
}

/// Updates `modes`. Returns None, or the totals, terms, sigma_cross, factors and reflected parts.
py::object integrate_groups(py::handle source, py::handle grouping, py::handle cell_array,
                            double sigma, py::handle modes) {
  const OrdinalRecords records = read_records(source);
  const Kernel& kernel = cell_kernel(source);
  const std::size_t n = records.size;
  const Groups groups = read_groups(grouping, n);
  const std::size_t n_nodes = py::len(grouping.attr("nodes"));
  const Rule rule = {n_nodes, memory(grouping.attr("nodes"), n_nodes),
                     memory(grouping.attr("log_weights"), n_nodes)};
  const Cells unshifted = rows_of_three(memory(cell_array, 3 * n), n);

  const std::size_t width = factor_width(n_nodes);
  const NewArray totals({groups.size, 3});
  const NewArray terms({kTermCount, n});
  const NewArray sigma_cross({kSlopeCount, n});
  const NewArray factors({2 * n, width});
  const NewArray reflected({n, 3});
  const Integration out = {memory(modes, groups.size),
                           terms.data,
                           sigma_cross.data,
                           totals.data,
                           {width, factors.data, factors.data + n * width, reflected.data}};
  const auto pass = [&] { return integrate(records, kernel, unshifted, groups, rule, sigma, out); };
  if (!without_gil(pass)) return py::none();
  return py::make_tuple(totals.array, terms.array, sigma_cross.array, factors.array,
                        reflected.array);
}

py::object couple(py::handle grouping, py::handle factor_array, py::handle reflected,
                  py::handle movement_array) {
  const std::size_t n = py::len(reflected);
  const std::size_t width = width_of(factor_array);
  double* factors = memory(factor_array, 2 * n * width);
  const Coupling coupling = {width, factors, factors + n * width, memory(reflected, 3 * n)};
  const Groups groups = read_groups(grouping, n);
  const Cells movements = rows_of_three(memory(movement_array, 3 * n), n);
  const NewArray slopes({kSlopeCount, n});
  without_gil([&] { apply_coupling(row_routines(), groups, coupling, movements, slopes.data); });
  return slopes.array;
}

void bind(py::module_& module) {
  module.def("ordinal_gather_rows", &gather);
  module.def("ordinal_cells", &cells);
  module.def("ordinal_sums", &sums);
  module.def("ordinal_integrate", &integrate_groups);
  module.def("ordinal_couple", &couple);
  module.def("skyline_factor", &factor_skyline);
  module.def("skyline_forward", &half_solve<forward>);
  module.def("skyline_backward", &half_solve<backward>);
  module.def("skyline_inverse_diagonal", &find_inverse_diagonal);
  module.def("skyline_forward_rows", &forward_rows);
  module.def("skyline_backward_rows", &backward_rows);
}

const Binding binding(bind);

}  // namespace
}  // namespace stablelik::ordinal_fit
