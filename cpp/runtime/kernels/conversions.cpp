// Reading an array of any real type as doubles, with this instruction set's conversions.
#include "../registry.hpp"
#include "stablelik/array/operand.hpp"

namespace stablelik::STABLELIK_TARGET {
namespace {

template <class... Types>
constexpr Conversions<Types...> conversions_of(Conversions<Types...>*) {
  return {{convert<Types>}...};
}

constexpr NumpyConversions conversions = conversions_of(static_cast<NumpyConversions*>(nullptr));

}  // namespace

void register_conversions(Registry& registry) { registry.add_table({"conversions"}, &conversions); }

}  // namespace stablelik::STABLELIK_TARGET
