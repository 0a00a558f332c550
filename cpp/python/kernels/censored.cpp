#include "../registry.hpp"
#include "stablelik/array/block.hpp"
#include "stablelik/models/truncated.hpp"

namespace stablelik::STABLELIK_TARGET {
namespace {

template <class Standard, int Order>
void add_order(Registry& registry, const char* dist, const char* given) {
  const char* order = order_names[Order];
  registry.add({"censored", dist, given, order}, model_kernel<CensoredRecord<Standard, Order>>());
  registry.add({"censored", dist, given, order, "truncated"},
               model_kernel<TruncatedRecord<Standard, Order>>());
}

template <class Standard>
void add_orders(Registry& registry, const char* dist, const char* given) {
  add_order<Standard, 0>(registry, dist, given);
  add_order<Standard, 1>(registry, dist, given);
  add_order<Standard, 2>(registry, dist, given);
}

}  // namespace

void register_censored(Registry& registry) {
  for_each_distribution([&](auto tag, const char* dist) {
    using Dist = decltype(tag);
    add_orders<GivenEta<Dist>>(registry, dist, "eta");
    add_orders<GivenPrediction<Dist>>(registry, dist, "prediction");
  });
}

}  // namespace stablelik::STABLELIK_TARGET
