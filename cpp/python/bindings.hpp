// What the files that are compiled once share: pybind11, NumPy's C API and the array driver.
#pragma once

#include <pybind11/pybind11.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL stablelik_array_api
#define PY_UFUNC_UNIQUE_SYMBOL stablelik_ufunc_api
#ifndef STABLELIK_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#define NO_IMPORT_UFUNC
#endif
#include <numpy/arrayobject.h>
#include <numpy/ufuncobject.h>

#include "../runtime/registry.hpp"

namespace stablelik {

namespace py = pybind11;

/// A static one of these adds its file's functions to the module.
struct Binding {
  explicit Binding(void (*define)(py::module_&)) noexcept : define(define), next(first) {
    first = this;
  }

  static inline const Binding* first = nullptr;
  void (*define)(py::module_&);
  const Binding* next;
};

/// Takes over a new reference from the C API, where null means that an exception is set.
inline py::object owned(PyObject* object) {
  if (object == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(object);
}

}  // namespace stablelik
