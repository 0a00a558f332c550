#include "../registry.hpp"
#include "stablelik/array/block.hpp"
#include "stablelik/array/summation.hpp"
#include "stablelik/math/log_exp.hpp"
#include "stablelik/math/normal_quantile.hpp"

namespace stablelik::STABLELIK_TARGET {

void register_special(Registry& registry) {
  registry.add({"erfcx"}, unary_kernel<erfcx<Pack>>());
  registry.add({"ndtr"}, unary_kernel<ndtr<Pack>>());
  registry.add({"log_ndtr"}, unary_kernel<log_ndtr<Pack>>());
  registry.add({"inverse_mills"}, unary_kernel<inverse_mills<Pack>>());
  registry.add({"ndtri"}, unary_kernel<ndtri<Pack>>());
  registry.add({"ndtri_exp"}, unary_kernel<ndtri_exp<Pack>>());
  registry.add({"expm1"}, unary_kernel<expm1<Pack>>());
  registry.add({"expm1_kahan"}, unary_kernel<expm1_kahan<Pack>>());
  registry.add({"log1pexp"}, unary_kernel<log1pexp<Pack>>());
  registry.add({"log1mexp"}, unary_kernel<log1mexp<Pack>>());
  registry.add({"logdiffexp"}, binary_kernel<logdiffexp<Pack>>());

  registry.add({"identity"}, identity_kernel);
  registry.add_table({"summation"}, &summation);
}

}  // namespace stablelik::STABLELIK_TARGET
