#include "registry.hpp"

#include <stdexcept>
#include <string>
#include <unordered_map>

namespace stablelik {

// register_families.cpp defines one of these for each set that the build includes.
// clang-format off
namespace avx512 { void register_families(Registry&); }
namespace avx2 { void register_families(Registry&); }
namespace lowest { void register_families(Registry&); }
// clang-format on

namespace {

std::unordered_map<std::string, Kernel> kernels;
std::unordered_map<std::string, const Signature*> signatures;
std::unordered_map<std::string, const void*> tables;

std::string joined(const Name& name) {
  std::string text = name.parts[0];
  for (const char* const* part = name.parts + 1; part != std::end(name.parts); ++part) {
    if (*part != nullptr) text.append("/").append(*part);
  }
  return text;
}

template <class Map>
const auto& find(const Map& map, const char* name) {
  const auto found = map.find(name);
  if (found == map.end()) throw std::out_of_range(std::string("no kernel is named ") + name);
  return found->second;
}

struct Target {
  const char* name;
  bool usable;
  void (*register_families)(Registry&);
};

}  // namespace

void Registry::add(const Name& name, const Kernel& kernel, const Signature* signature) {
  kernels[joined(name)] = kernel;
  if (signature != nullptr) signatures[joined(name)] = signature;
}
const Kernel& Registry::find(const Name& name) const { return find_kernel(joined(name).c_str()); }
void Registry::add_table(const Name& name, const void* table) { tables[joined(name)] = table; }
const Kernel& find_kernel(const char* name) { return find(kernels, name); }
const Signature& find_signature(const char* name) { return *find(signatures, name); }
const void* find_table(const char* name) { return find(tables, name); }

const char* choose_target(const char* limit) {
  const Target targets[] = {
#ifdef STABLELIK_BUILD_avx512
      {"avx512", STABLELIK_TARGET::processor_features().avx512, avx512::register_families},
#endif
#ifdef STABLELIK_BUILD_avx2
      {"avx2", STABLELIK_TARGET::processor_features().avx2, avx2::register_families},
#endif
#ifdef STABLELIK_BUILD_lowest
#if STABLELIK_HAS_NEON
      {"neon", true, lowest::register_families},
#else
      {"baseline", true, lowest::register_families},
#endif
#endif
  };
  const std::string wanted = limit;
  std::string names;
  bool allowed = wanted.empty();
  for (const Target& target : targets) {
    allowed = allowed || wanted == target.name;
    names.append(names.empty() ? "" : ", ").append(target.name);
    if (allowed && target.usable) {
      Registry registry;
      target.register_families(registry);
      return target.name;
    }
  }
  throw std::invalid_argument("STABLELIK_SIMD is '" + wanted + "'; this build has " + names);
}

}  // namespace stablelik
