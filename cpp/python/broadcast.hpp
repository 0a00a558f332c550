// Python arguments as the driver's operands, broadcast against each other.
#pragma once

#include <algorithm>

#include "bindings.hpp"
#include "stablelik/array/operand.hpp"

namespace stablelik {

/// Takes only what needs no more thought: plain arrays of real numbers, and Python's numbers. For
/// anything else Python has the conversions and the messages.
class Broadcast {
 public:
  int ndim = 0;
  npy_intp shape[NPY_MAXDIMS];
  STABLELIK_TARGET::Operand operands[max_inputs + 1];

  /// Tells whether the argument is plain and its shape fits those so far.
  bool add(PyObject* argument) {
    const int i = count_++;
    arrays_[i] = nullptr;
    if (PyArray_CheckExact(argument)) {
      arrays_[i] = reinterpret_cast<PyArrayObject*>(argument);
      return point_at_elements(operands[i], arrays_[i]) && widen(arrays_[i]);
    }
    if (!PyFloat_Check(argument) && !PyLong_Check(argument)) return false;
    numbers_[i] = PyFloat_AsDouble(argument);
    if (numbers_[i] == -1 && PyErr_Occurred() != nullptr) throw py::error_already_set();
    operands[i].point_at(&numbers_[i], conversion_of<double>());
    return true;
  }

  int ndim_of(int i) const { return arrays_[i] == nullptr ? 0 : PyArray_NDIM(arrays_[i]); }

  /// Whether the result is square, as it would be if a column had been passed for a vector.
  bool is_square() const { return ndim == 2 && shape[0] == shape[1] && shape[0] > 1; }

  /// The product of the lengths of the axes from `first` to before `last`.
  std::size_t size(int first, int last) const {
    const npy_intp product = PyArray_OverflowMultiplyList(shape + first, last - first);
    if (product < 0 || product >= npy_intp{1} << STABLELIK_TARGET::Operand::max_axes) {
      throw py::value_error("the arguments broadcast to more than 2^48 records");
    }
    return static_cast<std::size_t>(product);
  }

  /// Gives the operands their axes, once every argument is added, and returns the records' count.
  std::size_t finish() {
    const std::size_t records = size(0, ndim);
    for (int i = 0; i < count_ && records > 0; ++i) {
      const int missing = ndim - ndim_of(i);
      for (int axis = 0; axis < ndim; ++axis) {
        const bool repeats = axis < missing || PyArray_DIM(arrays_[i], axis - missing) == 1;
        operands[i].add_axis(shape[axis], repeats ? 0 : PyArray_STRIDE(arrays_[i], axis - missing));
      }
    }
    return records;
  }

  py::tuple index_of(std::size_t record) const {
    py::tuple index(ndim);
    for (int axis = ndim - 1; axis >= 0; --axis) {
      index[axis] = record % shape[axis];
      record /= shape[axis];
    }
    return index;
  }

 private:
  template <class... Types>
  static bool point_by_size(STABLELIK_TARGET::Operand& operand, PyArrayObject* array) {
    const auto size = static_cast<std::size_t>(PyArray_ITEMSIZE(array));
    const void* data = PyArray_DATA(array);
    return ((size == sizeof(Types) &&
             (operand.point_at(static_cast<const Types*>(data), conversion_of<Types>()), true)) ||
            ...);
  }

  static bool point_at_elements(STABLELIK_TARGET::Operand& operand, PyArrayObject* array) {
    if (!PyArray_ISBEHAVED_RO(array)) return false;
    if (PyArray_ISFLOAT(array)) return point_by_size<double, float>(operand, array);
    if (PyArray_ISSIGNED(array)) {
      return point_by_size<std::int64_t, std::int32_t, std::int16_t, std::int8_t>(operand, array);
    }
    return (PyArray_ISUNSIGNED(array) || PyArray_ISBOOL(array)) &&
           point_by_size<std::uint64_t, std::uint32_t, std::uint16_t, std::uint8_t>(operand, array);
  }

  bool widen(PyArrayObject* array) {
    const int axes = PyArray_NDIM(array);
    if (axes > ndim) {
      std::copy_backward(shape, shape + ndim, shape + axes);
      std::fill_n(shape, axes - ndim, 1);
      ndim = axes;
    }
    for (int axis = 0; axis < axes; ++axis) {
      npy_intp& length = shape[ndim - axes + axis];
      if (length == 1) length = PyArray_DIM(array, axis);
      if (PyArray_DIM(array, axis) != length && PyArray_DIM(array, axis) != 1) return false;
    }
    return true;
  }

  int count_ = 0;
  PyArrayObject* arrays_[max_inputs + 1];
  double numbers_[max_inputs + 1];
};

}  // namespace stablelik
