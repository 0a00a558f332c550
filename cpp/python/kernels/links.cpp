#include "stablelik/links/links.hpp"

#include "../registry.hpp"
#include "stablelik/array/cell_kernels.hpp"

namespace stablelik::STABLELIK_TARGET {
namespace {

template <class Link, int Order>
void add_cells(Registry& registry, const char* link) {
  const char* order = order_names[Order];
  registry.add({"cell_derivatives", link, order}, cell_kernel<Link, Order>());
  registry.add({"cell_derivatives", link, order, "ends"}, cell_kernel<Link, Order, 2>());
  registry.add({"ordinal", link, order}, ordinal_kernel<Link, Order, false>());
  registry.add({"ordinal", link, order, "effects"}, ordinal_kernel<Link, Order, true>());
}

}  // namespace

void register_links(Registry& registry) {
  for_each_link([&](auto tag, const char* link) {
    using Link = decltype(tag);
    registry.add({"cdf", link}, two_step_kernel<typename Link::template Cdf<Pack>>());
    registry.add({"sf", link}, two_step_kernel<typename Link::template Sf<Pack>>());
    registry.add({"logcdf", link}, two_step_kernel<typename Link::template LogCdf<0, Pack>>());
    registry.add({"logsf", link}, two_step_kernel<typename Link::template LogSf<0, Pack>>());
    registry.add({"pdf", link}, two_step_kernel<typename Link::template Pdf<Pack>>());
    registry.add({"logpdf", link}, two_step_kernel<typename Link::template LogPdf<0, Pack>>());
    registry.add({"ppf", link}, two_step_kernel<typename Link::template Ppf<Pack>>());
    registry.add({"cell", link}, ternary_kernel<cell<Link, Pack>>());
    registry.add({"cell", link, "ends"}, binary_kernel<cell<Link, Pack>>());
    add_cells<Link, 0>(registry, link);
    add_cells<Link, 1>(registry, link);
    add_cells<Link, 2>(registry, link);
  });
}

}  // namespace stablelik::STABLELIK_TARGET
