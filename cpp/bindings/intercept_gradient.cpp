// Adds up the derivatives of ordinal records by the intercept that each end uses.
#include <vector>

#include "bindings.hpp"
#include "stablelik/array/partial.hpp"

namespace stablelik {
namespace {

using namespace STABLELIK_TARGET;

/// A two-dimensional array of T, with any strides.
template <class T, int Type>
class Matrix {
 public:
  explicit Matrix(py::handle source)
      : held_(owned(
            PyArray_FROMANY(source.ptr(), Type, 2, 2, NPY_ARRAY_ALIGNED | NPY_ARRAY_FORCECAST))) {}

  PyArrayObject* array() const { return reinterpret_cast<PyArrayObject*>(held_.ptr()); }
  T& operator()(npy_intp row, npy_intp column) const {
    return *static_cast<T*>(PyArray_GETPTR2(array(), row, column));
  }

 private:
  py::object held_;
};

/// The four arrays have a row for each total, and levels that were already checked.
py::object intercept_gradient(py::handle level, py::handle highest, py::handle d_lower,
                              py::handle d_upper, npy_intp intercepts) {
  const Matrix<npy_intp, NPY_INTP> levels(level), highests(highest);
  const Matrix<double, NPY_DOUBLE> lowers(d_lower), uppers(d_upper);
  const npy_intp length = PyArray_DIM(levels.array(), 1);
  npy_intp shape[] = {PyArray_DIM(levels.array(), 0), intercepts};
  py::object result = owned(PyArray_SimpleNew(2, shape, NPY_DOUBLE));
  const Matrix<double, NPY_DOUBLE> gradient(result);

  const py::gil_scoped_release release;
  // The first and last slots take the open ends.
  std::vector<Partial> slots(intercepts + 2);
  const auto add = [&](npy_intp slot, double term) {
    Partial& partial = slots.at(slot);
    add_term(partial.sum, partial.error, term);
  };
  for (npy_intp row = 0; row < shape[0]; ++row) {
    for (npy_intp i = 0; i < length; ++i) {
      add(levels(row, i), uppers(row, i));
      add(highests(row, i) + 1, lowers(row, i));
    }
    for (npy_intp j = 0; j < intercepts; ++j) {
      gradient(row, j) = normalized(slots[j + 1]).sum;
      slots[j + 1] = {0, 0};
    }
  }
  return result;
}

const Binding binding([](py::module_& module) {
  module.def("intercept_gradient", intercept_gradient);
});

}  // namespace
}  // namespace stablelik
