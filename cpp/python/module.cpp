// The extension module, stablelik._core.
#define STABLELIK_IMPORTS_NUMPY
#include <cstdlib>
#include <xsimd/config/xsimd_config.hpp>

#include "../runtime/xla.hpp"
#include "bindings.hpp"
#include "stablelik/array/threads.hpp"
#include "stablelik/version.hpp"

PYBIND11_MODULE(_core, module, pybind11::mod_gil_not_used()) {
  using namespace stablelik;
  if (PyArray_ImportNumPyAPI() < 0 || PyUFunc_ImportUFuncAPI() < 0) throw py::error_already_set();

  const char* limit = std::getenv("STABLELIK_SIMD");
  module.attr("simd_target") = choose_target(limit == nullptr ? "" : limit);
  module.attr("version") = STABLELIK_VERSION;
  module.attr("compiler") = STABLELIK_COMPILER;
  module.attr("xsimd_version") =
      py::make_tuple(XSIMD_VERSION_MAJOR, XSIMD_VERSION_MINOR, XSIMD_VERSION_PATCH);
#ifdef _OPENMP
  module.attr("has_openmp") = true;
#else
  module.attr("has_openmp") = false;
#endif
  module.attr("xla_handler") = xla_handler() ? py::object(py::capsule(xla_handler())) : py::none();
  module.def("get_num_threads", [] { return STABLELIK_TARGET::get_num_threads(); });
  module.def("set_num_threads", [](int count) { STABLELIK_TARGET::set_num_threads(count); });
  STABLELIK_TARGET::get_num_threads();  // starts the watch for forks

  for (const Binding* binding = Binding::first; binding != nullptr; binding = binding->next) {
    binding->define(module);
  }
}
