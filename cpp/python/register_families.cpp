// Compiled once per instruction set. The build defines STABLELIK_FAMILIES as the register_NAME of
// every file in kernels/, and STABLELIK_SET as the name by which registry.cpp knows the set.
#include "registry.hpp"

namespace stablelik::STABLELIK_TARGET {

using Registrar = void(Registry&);
Registrar STABLELIK_FAMILIES;
constexpr Registrar* registrars[] = {STABLELIK_FAMILIES};

}  // namespace stablelik::STABLELIK_TARGET

namespace stablelik::STABLELIK_SET {

void register_families(Registry& registry) {
  for (auto* registrar : STABLELIK_TARGET::registrars) registrar(registry);
}

}  // namespace stablelik::STABLELIK_SET
