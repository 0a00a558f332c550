// The passes over ordinal intercepts: their check, and their gradient.
#include <vector>

#include "long_work.hpp"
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

/// Whether one row of intercepts is finite and descending.
bool descends(py::handle intercepts) {
  const py::object held =
      owned(PyArray_FROMANY(intercepts.ptr(), NPY_DOUBLE, 1, 1, NPY_ARRAY_IN_ARRAY));
  auto* array = reinterpret_cast<PyArrayObject*>(held.ptr());
  const auto* row = static_cast<const double*>(PyArray_DATA(array));
  const npy_intp count = PyArray_DIM(array, 0);
  const DefaultArithmetic arithmetic;
  // A NaN fails the comparison, and only the two ends of a descending row can be infinite.
  std::uint64_t faults = 0;  // gathered as bits, which the compiler vectorises
  for (npy_intp j = 1; j < count; ++j) faults |= to_bits(row[j] <= row[j - 1] ? 0.0 : 1.0);
  return count == 0 || (faults == 0 && is_finite(row[0]) && is_finite(row[count - 1]));
}

/// Adds up the records' derivatives by the intercept that each end uses. The four arrays have a row
/// for each total, and levels that were already checked.
py::object intercept_gradient(py::handle level, py::handle highest, py::handle d_lower,
                              py::handle d_upper, npy_intp intercepts) {
  const Matrix<npy_intp, NPY_INTP> levels(level), highests(highest);
  const Matrix<double, NPY_DOUBLE> lowers(d_lower), uppers(d_upper);
  const npy_intp length = PyArray_DIM(levels.array(), 1);
  npy_intp shape[] = {PyArray_DIM(levels.array(), 0), intercepts};
  py::object result = owned(PyArray_SimpleNew(2, shape, NPY_DOUBLE));
  const Matrix<double, NPY_DOUBLE> gradient(result);

  // The first and last slots take the open ends.
  std::vector<Partial> slots(intercepts + 2);
  const auto add = [&](npy_intp slot, double term) {
    Partial& partial = slots.at(slot);
    add_term(partial.sum, partial.error, term);
  };
  long_work([&] {
    for (npy_intp row = 0; row < shape[0] && !interrupted(intercepts); ++row) {
      for (npy_intp i = 0; i < length; ++i) {
        if (i % 256 == 0 && interrupted(256)) return;
        add(levels(row, i), uppers(row, i));
        add(highests(row, i) + 1, lowers(row, i));
      }
      for (npy_intp j = 0; j < intercepts; ++j) {
        gradient(row, j) = normalized(slots[j + 1]).sum;
        slots[j + 1] = {0, 0};
      }
    }
  });
  return result;
}

const Binding binding([](py::module_& module) {
  module.def("descends", descends);
  module.def("intercept_gradient", intercept_gradient);
});

}  // namespace
}  // namespace stablelik
