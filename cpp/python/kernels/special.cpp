#include "../registry.hpp"
#include "stablelik/array/block.hpp"
#include "stablelik/array/summation.hpp"
#include "stablelik/math/log_exp.hpp"
#include "stablelik/math/normal_quantile.hpp"

namespace stablelik::STABLELIK_TARGET {
namespace {

/// A link of the chain rule: 0 if either factor is, though the other be infinite or NaN.
STABLELIK_INLINE Pack chain_product(const Pack& a, const Pack& b) noexcept {
  return select(b == 0.0, 0.0, absorbing_product(a, b));
}

}  // namespace

void register_special(Registry& registry) {
  registry.add({"erfcx"}, unary_kernel<erfcx<Pack>>());
  registry.add({"ndtr"}, two_step_kernel<Ndtr<Pack>>());
  registry.add({"log_ndtr"}, two_step_kernel<LogNdtr<Pack>>());
  registry.add({"inverse_mills"}, two_step_kernel<InverseMills<Pack>>());
  registry.add({"ndtri"}, two_step_kernel<Ndtri<Pack>>());
  registry.add({"ndtri_exp"}, two_step_kernel<NdtriExp<Pack>>());
  registry.add({"expm1"}, unary_kernel<expm1<Pack>>());
  registry.add({"expm1_kahan"}, unary_kernel<expm1_kahan<Pack>>());
  registry.add({"log1pexp"}, two_step_kernel<Log1pExp<Pack>>());
  registry.add({"log1mexp"}, two_step_kernel<Log1mExp<Pack>>());
  registry.add({"logdiffexp"}, binary_kernel_with<UsualLogDiffExp<Pack>, logdiffexp<Pack>>());

  registry.add({"log_ndtr", "0"}, two_step_kernel<LogNdtr<Pack>>());
  registry.add({"log_ndtr", "1"}, two_step_kernel<NormalLogCdf<1, true, Pack>, 2>());
  registry.add({"log_ndtr", "2"}, two_step_kernel<NormalLogCdf<2, true, Pack>, 3>());
  registry.add({"chain_product"}, binary_kernel<chain_product>());

  registry.add({"identity"}, identity_kernel);
  registry.add_table({"summation"}, &summation);
}

}  // namespace stablelik::STABLELIK_TARGET
