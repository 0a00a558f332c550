// Compiled once per instruction set. The build defines STABLELIK_REGISTRARS as the register_NAME of
// every family and file in kernels/, and STABLELIK_SET as the name by which registry.cpp knows the
// set.
#include "registry.hpp"

namespace stablelik::STABLELIK_TARGET {

using Registrar = void(Registry&);
Registrar STABLELIK_REGISTRARS;
constexpr Registrar* registrars[] = {STABLELIK_REGISTRARS};

}  // namespace stablelik::STABLELIK_TARGET

namespace stablelik::STABLELIK_SET {

void register_families(Registry& registry) {
  for (auto* registrar : STABLELIK_TARGET::registrars) registrar(registry);
}

}  // namespace stablelik::STABLELIK_SET
