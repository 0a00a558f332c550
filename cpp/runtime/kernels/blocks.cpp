#include "../registry.hpp"
#include "stablelik/fit/column_routines.hpp"
#include "stablelik/fit/row_routines.hpp"

namespace stablelik::STABLELIK_TARGET {

void register_blocks(Registry& registry) {
  static constexpr blocks::Routines routines{fit::by_column::routines, fit::by_row::routines};
  registry.add_table({"blocks"}, &routines);
}

}  // namespace stablelik::STABLELIK_TARGET
