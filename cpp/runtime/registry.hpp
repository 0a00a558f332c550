// The kernels of the instruction set in use, by name.
//
// Each file kernels/NAME.cpp, and family.cpp for each family NAME, is compiled once per instruction
// set and defines register_NAME(Registry&) in that set's namespace. It must not use pybind11 or
// inline helpers of the standard library, whose code the linker would share between the sets.
#pragma once

#include "stablelik/array/kernel.hpp"
#include "stablelik/description.hpp"
#include "stablelik/platform.hpp"

namespace stablelik {

/// The parts of a name, which are joined with "/".
struct Name {
  const char* parts[5];
};

class Registry {
 public:
  /// A kernel without a signature is a plain function. The signature is never destroyed.
  void add(const Name& name, const Kernel& kernel, const Signature* signature = nullptr);
  /// A kernel that an earlier file has added.
  const Kernel& find(const Name& name) const;
  /// For routines of another form: a struct of function pointers that is never destroyed.
  void add_table(const Name& name, const void* table);
};

/// These throw std::out_of_range for a name that was not added.
const Kernel& find_kernel(const char* name);
const Signature& find_signature(const char* name);
const void* find_table(const char* name);

/// The Conversion of T that was compiled for the instruction set in use.
template <class T>
Conversion conversion_of() {
  static const ConversionOf<T>& found =
      *static_cast<const NumpyConversions*>(find_table("conversions"));
  return found.convert;
}

/// Registers the kernels of the best instruction set that the processor has and `limit` allows,
/// and returns that set's name. `limit` is a set's name, or empty.
const char* choose_target(const char* limit);

}  // namespace stablelik
