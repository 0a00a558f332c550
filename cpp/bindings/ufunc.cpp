// Kernels as NumPy ufuncs.
#include <cfenv>
#include <cstring>
#include <utility>

#include "bindings.hpp"
#include "stablelik/array/map.hpp"

// After bindings.hpp, which configures NumPy's headers.
#include <numpy/arrayscalars.h>

namespace stablelik {
namespace {

using namespace STABLELIK_TARGET;

constexpr int max_arguments = 3;

/// How freely a loop may order its reads and writes.
enum class Freedom { threads, blocks_in_order, one_at_a_time };

/// NumPy copies most inputs that overlap the output, but not those that a plain forward loop would
/// handle: one that runs ahead of it, and the running result of reduce and accumulate.
Freedom freedom(const char* in, npy_intp in_step, const char* out, npy_intp out_step, npy_intp n) {
  const auto from = reinterpret_cast<std::intptr_t>(in), to = reinterpret_cast<std::intptr_t>(out);
  const std::intptr_t in_last = from + (n - 1) * in_step, out_last = to + (n - 1) * out_step;
  if (std::max(from, in_last) < std::min(to, out_last) ||
      std::max(to, out_last) < std::min(from, in_last)) {
    return Freedom::threads;
  }
  if (in_step != out_step || in_step == 0) return Freedom::one_at_a_time;
  if (from == to || (from - to) % in_step != 0) return Freedom::threads;
  return (from - to) / in_step > 0 ? Freedom::blocks_in_order : Freedom::one_at_a_time;
}

/// The widest pack. Calls this short are many under `where=`, and skip the driver's bookkeeping.
constexpr npy_intp few = 32;

template <class T>
bool apply_to_few(const Kernel& kernel, char** arguments, const npy_intp* steps, npy_intp first,
                  npy_intp n) {
  alignas(64) double columns[max_arguments + 1][few];
  double* const pointers[] = {columns[0], columns[1], columns[2], columns[3]};
  const auto element = [&](int i, npy_intp at) {
    return reinterpret_cast<T*>(arguments[i] + (first + at) * steps[i]);
  };
  const auto padded = static_cast<npy_intp>((n + kernel.lanes - 1) & ~(kernel.lanes - 1));
  const int out = kernel.inputs;
  for (int i = 0; i < out; ++i) {
    std::fill_n(columns[i], few, *element(i, 0));
    for (npy_intp at = 1; at < n; ++at) columns[i][at] = *element(i, at);
  }
  const bool valid = kernel.run(pointers, pointers + out, padded);
  for (npy_intp at = 0; at < n; ++at) *element(out, at) = static_cast<T>(columns[out][at]);
  return valid;
}

template <class T>
bool apply(const Kernel& kernel, char** arguments, const npy_intp* steps, npy_intp n,
           bool threaded) {
  if (n <= few) return n == 0 || apply_to_few<T>(kernel, arguments, steps, 0, n);
  Operand inputs[max_arguments];
  for (int i = 0; i < kernel.inputs; ++i) {
    inputs[i].point_at(reinterpret_cast<const T*>(arguments[i]));
    inputs[i].add_axis(n, steps[i]);
  }
  const npy_intp step = steps[kernel.inputs];
  const Output output{arguments[kernel.inputs], step, std::is_same_v<T, float>};
  return map({&kernel, inputs, static_cast<std::size_t>(n)}, &output, threaded).ok();
}

template <class T>
void loop(char** arguments, const npy_intp* dimensions, const npy_intp* steps, void* data) {
  const Kernel& kernel = *static_cast<const Kernel*>(data);
  const npy_intp n = dimensions[0];
  const int out = kernel.inputs;
  Freedom least = steps[out] == 0 ? Freedom::blocks_in_order : Freedom::threads;
  for (int i = 0; i < kernel.inputs; ++i) {
    least = std::max(least, freedom(arguments[i], steps[i], arguments[out], steps[out], n));
  }

  // Discarded lanes raise flags and other threads' flags are lost, so the flags that the arithmetic
  // left are dropped, and "invalid" is raised from the kernel's own report.
  constexpr int reported = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW;
  const int before = std::fetestexcept(reported);
  bool valid = true;
  if (least == Freedom::one_at_a_time) {
    for (npy_intp i = 0; i < n; ++i) valid &= apply_to_few<T>(kernel, arguments, steps, i, 1);
  } else {
    valid = apply<T>(kernel, arguments, steps, n, least == Freedom::threads);
  }
  const int spurious = std::fetestexcept(reported) & ~before;
  if (spurious != 0) std::feclearexcept(spurious);
  if (!valid) std::feraiseexcept(FE_INVALID);
}

/// NumPy's own way to call a ufunc.
vectorcallfunc general_call = nullptr;

/// Choosing a loop takes NumPy longer than a few elements take here. So a call on floats and short
/// float64 vectors of one length goes straight to the kernel; NumPy gets every other call, and any
/// that must warn.
PyObject* call(PyObject* ufunc, PyObject* const* given, std::size_t flagged_count,
               PyObject* keywords) {
  const auto general = [&] { return general_call(ufunc, given, flagged_count, keywords); };
  const Kernel& kernel =
      *static_cast<const Kernel*>(reinterpret_cast<PyUFuncObject*>(ufunc)->data[0]);
  if (keywords != nullptr || PyVectorcall_NARGS(flagged_count) != kernel.inputs) return general();

  double numbers[max_arguments];
  char* arguments[max_arguments + 1];
  npy_intp steps[max_arguments + 1] = {}, length = -1;
  for (int i = 0; i < kernel.inputs; ++i) {
    if (PyFloat_CheckExact(given[i]) || Py_IS_TYPE(given[i], &PyDoubleArrType_Type)) {
      numbers[i] = PyFloat_AS_DOUBLE(given[i]);
      arguments[i] = reinterpret_cast<char*>(&numbers[i]);
      continue;
    }
    auto* array = reinterpret_cast<PyArrayObject*>(given[i]);
    if (!PyArray_CheckExact(given[i]) || PyArray_NDIM(array) != 1 ||
        PyArray_TYPE(array) != NPY_DOUBLE || !PyArray_ISBEHAVED_RO(array) ||
        PyArray_DIM(array, 0) > few || (length >= 0 && PyArray_DIM(array, 0) != length)) {
      return general();
    }
    length = PyArray_DIM(array, 0);
    arguments[i] = PyArray_BYTES(array);
    steps[i] = PyArray_STRIDE(array, 0);
  }

  const int out = kernel.inputs;
  PyObject* result =
      length < 0 ? PyArrayScalar_New(Double) : PyArray_SimpleNew(1, &length, NPY_DOUBLE);
  if (result == nullptr) return nullptr;
  arguments[out] = length < 0 ? reinterpret_cast<char*>(&PyArrayScalar_VAL(result, Double))
                              : PyArray_BYTES(reinterpret_cast<PyArrayObject*>(result));
  steps[out] = sizeof(double);
  if (apply<double>(kernel, arguments, steps, length < 0 ? 1 : length, false)) return result;
  Py_DECREF(result);
  return general();
}

/// What a ufunc points to. It lives as long as the ufunc does.
struct Definition {
  // The float64 loop comes first, so that it takes every type but float32 itself.
  PyUFuncGenericFunction loops[2] = {loop<double>, loop<float>};
  void* kernels[2] = {};
  char types[2 * (max_arguments + 1)] = {};
  std::string name, doc;
};

py::object make_ufunc(const char* kernel_name, const char* name, const char* doc) {
  const Kernel& kernel = find_kernel(kernel_name);
  if (kernel.inputs > max_arguments || kernel.outputs != 1) throw py::value_error("not a ufunc");
  auto* definition = new Definition;
  py::capsule owner(definition, [](void* pointer) { delete static_cast<Definition*>(pointer); });
  definition->kernels[0] = definition->kernels[1] = const_cast<Kernel*>(&kernel);
  const int operands = kernel.inputs + 1;
  std::memset(definition->types, NPY_DOUBLE, operands);
  std::memset(definition->types + operands, NPY_FLOAT, operands);
  definition->name = name;
  definition->doc = doc;
  py::object ufunc = owned(PyUFunc_FromFuncAndData(
      definition->loops, definition->kernels, definition->types, 2, kernel.inputs, 1, PyUFunc_None,
      definition->name.c_str(), definition->doc.c_str(), 0));
  auto* fields = reinterpret_cast<PyUFuncObject*>(ufunc.ptr());
  fields->obj = owner.release().ptr();
  general_call = std::exchange(fields->vectorcall, call);
  return ufunc;
}

const Binding binding([](py::module_& module) { module.def("make_ufunc", make_ufunc); });

}  // namespace
}  // namespace stablelik
