// NumPy arrays as the fits' passes read and return them. The caller's arguments keep a borrowed
// array alive for the length of the call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <vector>

#include "../bindings.hpp"
#include "design_block.hpp"

namespace stablelik::fit {

/// An aligned array of exactly `size` doubles or integers.
template <class T = double>
PyArrayObject* checked(py::handle object, std::size_t size) {
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  if (!PyArray_Check(object.ptr()) || !PyArray_ISBEHAVED_RO(array) ||
      PyArray_DESCR(array)->kind != (std::is_integral_v<T> ? 'i' : 'f') ||
      PyArray_ITEMSIZE(array) != sizeof(T) ||
      static_cast<std::size_t>(PyArray_SIZE(array)) != size) {
    throw py::type_error("expected an aligned array of " + std::to_string(size) + " values");
  }
  return array;
}

/// A vector of any stride, or an absent column for None.
inline Column view(py::handle object, std::size_t size) {
  if (object.is_none()) return {};
  PyArrayObject* array = checked(object, size);
  if (PyArray_NDIM(array) != 1) throw py::type_error("expected a vector");
  return {static_cast<const double*>(PyArray_DATA(array)),
          PyArray_STRIDE(array, 0) / npy_intp{sizeof(double)}};
}

/// The memory of a contiguous array, or null for None.
template <class T = double>
T* memory(py::handle object, std::size_t size) {
  if (object.is_none()) return nullptr;
  PyArrayObject* array = checked<T>(object, size);
  if (!PyArray_IS_C_CONTIGUOUS(array)) throw py::type_error("expected a contiguous array");
  return static_cast<T*>(PyArray_DATA(array));
}

inline std::size_t width_of(py::handle matrix) {
  auto* array = reinterpret_cast<PyArrayObject*>(matrix.ptr());
  if (!PyArray_Check(matrix.ptr()) || PyArray_NDIM(array) != 2) {
    throw py::type_error("expected a matrix");
  }
  return static_cast<std::size_t>(PyArray_DIM(array, 1));
}

/// A new array of doubles, with its memory.
struct NewArray {
  NewArray(std::initializer_list<std::size_t> shape, bool zeroed = false) {
    const std::vector<npy_intp> sizes(shape.begin(), shape.end());
    const auto n_axes = static_cast<int>(sizes.size());
    array = owned(zeroed ? PyArray_ZEROS(n_axes, sizes.data(), NPY_DOUBLE, 0)
                         : PyArray_EMPTY(n_axes, sizes.data(), NPY_DOUBLE, 0));
    data = static_cast<double*>(PyArray_DATA(reinterpret_cast<PyArrayObject*>(array.ptr())));
  }
  py::object array;
  double* data;
};

inline Covariates plain_covariates(const py::tuple& arrays, std::size_t n) {
  Covariates covariates;
  for (const py::handle array : arrays) {
    const Column column = view(array, n);
    covariates.columns.push_back({column.data, column.stride, 0, 1});
  }
  return covariates;
}

/// From (columns, centre, spread).
inline Covariates read_covariates(const py::tuple& parts, std::size_t n) {
  Covariates covariates = plain_covariates(parts[0], n);
  const Column centre = view(parts[1], covariates.columns.size());
  const Column spread = view(parts[2], covariates.columns.size());
  for (std::size_t j = 0; j < covariates.columns.size(); ++j) {
    covariates.columns[j].centre = centre[j];
    covariates.columns[j].factor = 1 / spread[j];
  }
  return covariates;
}

template <class Pass>
auto without_gil(Pass pass) {
  const py::gil_scoped_release released;
  return pass();
}

}  // namespace stablelik::fit
