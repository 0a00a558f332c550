#include "stablelik/links/links.hpp"

#include "../registry.hpp"
#include "stablelik/array/cell_kernels.hpp"

namespace stablelik::STABLELIK_TARGET {
namespace {

template <class Link, int Order>
void add_cells(Registry& registry, const char* link) {
  const char* order = order_names[Order];
  registry.add({"cell_derivatives", link, order}, function_kernel<CellFormula<Link, Order>>());
  registry.add({"cell_derivatives", link, order, "ends"},
               function_kernel<CellFormula<Link, Order, 2>>());
  registry.add({"ordinal", link, order}, ordinal_kernel<Link, Order, false>());
  registry.add({"ordinal", link, order, "effects"}, ordinal_kernel<Link, Order, true>());
}

}  // namespace

void register_links(Registry& registry) {
  for_each_link([&](auto tag, const char* link) {
    using Link = decltype(tag);
    registry.add({"cdf", link}, unary_kernel<cdf<Link, Pack>>());
    registry.add({"sf", link}, unary_kernel<sf<Link, Pack>>());
    registry.add({"logcdf", link}, unary_kernel<logcdf<Link, Pack>>());
    registry.add({"logsf", link}, unary_kernel<logsf<Link, Pack>>());
    registry.add({"pdf", link}, unary_kernel<pdf<Link, Pack>>());
    registry.add({"logpdf", link}, unary_kernel<logpdf<Link, Pack>>());
    registry.add({"ppf", link}, unary_kernel<ppf<Link, Pack>>());
    registry.add({"cell", link}, ternary_kernel<cell<Link, Pack>>());
    registry.add({"cell", link, "ends"}, binary_kernel<cell<Link, Pack>>());
    add_cells<Link, 0>(registry, link);
    add_cells<Link, 1>(registry, link);
    add_cells<Link, 2>(registry, link);
  });
}

}  // namespace stablelik::STABLELIK_TARGET
