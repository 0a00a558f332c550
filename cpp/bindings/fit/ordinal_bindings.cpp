// Python's view of the ordinal fit's passes. Python owns every array, so a fit can be pickled.
#include <algorithm>
#include <cstddef>
#include <cstdint>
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

const RowRoutines& row_routines() {
  static const auto* const routines = static_cast<const RowRoutines*>(find_table("rows"));
  return *routines;
}

const Kernel& cell_kernel(const py::tuple& records) {
  return find_kernel(records[0].cast<std::string>().c_str());
}

Rows read_rows(py::handle matrix, std::size_t n) {
  const std::size_t width = width_of(matrix);
  return {memory(matrix, n * width), width};
}

/// From ordinal._records.Records.parts.
OrdinalRecords read_records(const py::tuple& parts) {
  OrdinalRecords records = {};
  const std::size_t n = records.size = py::len(parts[3]);
  records.n_intercepts = parts[1].cast<std::int32_t>();
  records.node_size = parts[2].cast<std::size_t>();
  records.level = memory<std::int32_t>(parts[3], n);
  records.highest = memory<std::int32_t>(parts[4], n);
  records.weights = memory(parts[5], n);
  records.offset = memory(parts[6], n);
  records.x = read_rows(parts[7], n);
  records.z = read_rows(parts[8], n);
  records.shape = memory(parts[9], static_cast<std::size_t>(records.n_intercepts));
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
  long_work([&] { gather_rows(covariates.columns, place, n, rows, width); });
}

py::object cells(const py::tuple& source, py::handle parameter_array, bool movements) {
  const OrdinalRecords records = read_records(source);
  const double* parameters = read_parameters(records, parameter_array);
  const NewArray result({3, records.size});
  const Cells out = rows_of_three(result.data, records.size);
  long_work([&] { (movements ? find_all_movements : find_all_cells)(records, parameters, out); });
  return result.array;
}

py::object advance(py::handle parameter_array, py::handle step_array, std::size_t n_intercepts,
                   py::handle linear) {
  const std::size_t size = fit::size_of(parameter_array);
  const double* parameters = memory(parameter_array, size);
  const double* step = memory(step_array, size);
  const STABLELIK_TARGET::DefaultArithmetic arithmetic;
  const NewArray moved({size});
  for (std::size_t k = 0; k < size; ++k) moved.data[k] = parameters[k] + step[k];
  keep_in_order(parameters, step, n_intercepts, memory<bool>(linear, n_intercepts - 1), moved.data);
  return moved.array;
}

/// One pass: at `parameters`, or over known `terms`. Returns the fields of ordinal._records.Sums,
/// or the gradient alone if the terms are just slopes.
py::object sums(const py::tuple& source, py::handle parameter_array, py::handle term_array,
                bool reflect, double ridge, bool keep_links) {
  const OrdinalRecords records = read_records(source);
  const Kernel& kernel = cell_kernel(source);
  const double* parameters = read_parameters(records, parameter_array);
  const std::size_t n_terms = parameters != nullptr ? std::size_t{kTermCount} : py::len(term_array);
  const double* terms = memory(term_array, n_terms * records.size);
  const Schedule schedule = make_schedule(records, STABLELIK_TARGET::get_num_threads());

  const auto count = static_cast<std::size_t>(records.n_intercepts);
  const std::size_t r = records.node_size;
  const std::size_t w = records.effects == Effects::kFree ? records.z.width : 1;
  const std::size_t width = records.border_width();
  const NewArray node_gradient({schedule.n_rows, w}, true);
  const NewArray gradient({records.n_nodes() + width}, true);
  Sums out = {};
  out.node_gradient = node_gradient.data;
  out.border_gradient = gradient.data + records.n_nodes();
  const auto pass = [&] {
    double value = 0;
    if (terms == nullptr) {
      value = accumulate(records, schedule, kernel, parameters, {reflect, ridge}, out);
    } else {
      accumulate_known(records, schedule, terms, {reflect, ridge}, out);
    }
    for (std::size_t term = 0; term < r; ++term) {
      for (std::size_t j = 0; j < count; ++j)
        gradient.data[j * r + term] = node_gradient.data[j * w + term];
    }
    return value;
  };
  if (n_terms != kTermCount) {
    long_work(pass);
    return gradient.array;
  }

  const NewArray ground({schedule.n_rows, r, w}, true);
  const NewArray link({schedule.n_rows, r, w}, true);
  const NewArray border({schedule.n_rows * r, width}, true);
  const NewArray corner({width, width}, true);
  const NewArray record_links({keep_links ? records.size : 0}, true);
  out.ground = ground.data;
  out.link = link.data;
  out.border = border.data;
  out.corner = corner.data;
  out.record_links = keep_links ? record_links.data : nullptr;
  return py::make_tuple(long_work(pass), gradient.array, ground.leading({count, r, r}),
                        link.leading({count - 1, r, r}), border.leading({count * r, width}),
                        corner.array, record_links.array);
}

/// From ordinal._layout.Factor: (starts, links, pivots).
Skyline read_skyline(const py::tuple& parts) {
  const std::size_t size = py::len(parts[2]);
  const auto* starts = memory<std::int64_t>(parts[0], size + 1);
  return {size, starts, memory(parts[1], static_cast<std::size_t>(starts[size])),
          memory(parts[2], size)};
}

bool eliminate_nodes(const py::tuple& source, py::handle border, py::handle corner) {
  const Skyline matrix = read_skyline(source);
  const std::size_t width = width_of(border);
  double* rows = memory(border, matrix.size * width);
  double* schur = memory(corner, width * width);
  return long_work([&] { return eliminate(matrix, row_routines(), rows, width, schur); });
}

/// With None for `border` and `root`, this solves with the nodes' block alone.
py::object solve_system(const py::tuple& source, py::handle border, py::handle root_array,
                        py::handle vector) {
  const Skyline matrix = read_skyline(source);
  const Rows reduced = border.is_none() ? Rows{} : read_rows(border, matrix.size);
  const double* root = memory(root_array, reduced.width * reduced.width);
  const std::size_t size = matrix.size + reduced.width;
  const NewArray solution({size});
  std::copy_n(memory(vector, size), size, solution.data);
  long_work([&] { solve(matrix, row_routines(), reduced, root, solution.data); });
  return solution.array;
}

py::object find_inverse_diagonal(const py::tuple& source) {
  const Skyline matrix = read_skyline(source);
  const NewArray diagonal({matrix.size});
  long_work([&] { inverse_diagonal(matrix, diagonal.data); });
  return diagonal.array;
}

void backward_rows(const py::tuple& source, py::handle border) {
  const Skyline matrix = read_skyline(source);
  const std::size_t width = width_of(border);
  double* rows = memory(border, matrix.size * width);
  long_work([&] { backward_border(matrix, rows, width); });
}

/// From ordinal._groups.Grouping.
Groups read_groups(py::handle source, std::size_t n) {
  const std::size_t size = py::len(source.attr("starts")) - 1;
  return {size, memory<std::int64_t>(source.attr("starts"), size + 1),
          memory<std::int64_t>(source.attr("members"), n)};
}

/// Updates `modes`. Returns None, or the totals, terms, sigma_cross, factors and reflected parts.
py::object integrate_groups(const py::tuple& source, py::handle grouping, py::handle cell_array,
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
  if (!long_work(pass)) return py::none();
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
  long_work([&] { apply_coupling(row_routines(), groups, coupling, movements, slopes.data); });
  return slopes.array;
}

void bind(py::module_& module) {
  module.def("ordinal_gather_rows", &gather);
  module.def("ordinal_cells", &cells);
  module.def("ordinal_sums", &sums);
  module.def("ordinal_integrate", &integrate_groups);
  module.def("ordinal_couple", &couple);
  module.def("ordinal_advance", &advance);
  module.def("skyline_eliminate", &eliminate_nodes);
  module.def("skyline_solve", &solve_system);
  module.def("skyline_inverse_diagonal", &find_inverse_diagonal);
  module.def("skyline_backward_rows", &backward_rows);
}

const Binding binding(bind);

}  // namespace
}  // namespace stablelik::ordinal_fit
