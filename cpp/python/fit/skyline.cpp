// Python's view of a skyline matrix, which elimination turns into its factors in place.
#include "stablelik/fit/skyline.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "arrays.hpp"

namespace stablelik::STABLELIK_TARGET::fit::skyline {
namespace {

using namespace pybind11::literals;

Held<Skyline> hold(py::handle start_array, py::handle edges, py::handle row_sums) {
  const std::size_t size = size_of(row_sums);
  const auto* starts = memory<std::int64_t>(start_array, size + 1);
  return {
      {size, starts, memory(edges, static_cast<std::size_t>(starts[size])), memory(row_sums, size)},
      py::make_tuple(start_array, edges, row_sums)};
}

bool eliminate_into(const Held<Skyline>& matrix, py::handle border, py::handle corner) {
  const std::size_t width = width_of(border);
  double* rows = memory(border, matrix.view.size * width);
  double* schur = memory(corner, width * width);
  return long_work([&] { return eliminate(matrix.view, routines().rows, rows, width, schur); });
}

/// With None for `border` and `root`, this solves with the skyline alone.
py::object solve_for(const Held<Skyline>& matrix, py::handle vector, py::handle border,
                     py::handle root_array) {
  const Rows reduced = border.is_none() ? Rows{} : read_rows(border);
  const double* root = memory(root_array, reduced.width * reduced.width);
  const std::size_t size = matrix.view.size + reduced.width;
  const NewArray solution({size});
  std::copy_n(memory(vector, size), size, solution.data);
  long_work([&] { solve(matrix.view, routines().rows, reduced, root, solution.data); });
  return solution.array;
}

py::object find_inverse_diagonal(const Held<Skyline>& matrix) {
  const NewArray diagonal({matrix.view.size});
  long_work([&] { inverse_diagonal(matrix.view, diagonal.data); });
  return diagonal.array;
}

void backward_rows(const Held<Skyline>& matrix, py::handle border) {
  const std::size_t width = width_of(border);
  double* rows = memory(border, matrix.view.size * width);
  long_work([&] { backward_border(matrix.view, rows, width); });
}

const Binding binding([](py::module_& module) {
  py::class_<Held<Skyline>>(module, "Skyline")
      .def(py::init(&hold), "starts"_a, "edges"_a, "row_sums"_a)
      .def("eliminate", &eliminate_into, "border"_a, "corner"_a)
      .def("solve", &solve_for, "vector"_a, "border"_a, "root"_a)
      .def("inverse_diagonal", &find_inverse_diagonal)
      .def("backward_rows", &backward_rows);
});

}  // namespace
}  // namespace stablelik::STABLELIK_TARGET::fit::skyline
