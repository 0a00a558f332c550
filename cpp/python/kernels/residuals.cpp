#include "stablelik/models/residuals.hpp"

#include "../registry.hpp"
#include "stablelik/array/block.hpp"

namespace stablelik::STABLELIK_TARGET {
namespace {

/// The truncated term that kernels/censored.cpp has compiled already. It is long, and residuals
/// seldom need it.
template <class Dist>
struct CompiledTruncation {
  static inline decltype(Kernel::run) run = nullptr;

  static void compute(const Pack* in, Pack* out) noexcept {
    double columns[7][Pack::size];
    const double* inputs[6];
    for (int i = 0; i < 6; ++i) {
      in[i].store(columns[i]);
      inputs[i] = columns[i];
    }
    double* output = columns[6];
    run(inputs, &output, Pack::size);
    out[0] = Pack::load(output);
  }
};

}  // namespace

// Files register in the order of their names, so the censored kernels are there by now.
void register_residuals(Registry& registry) {
  for_each_distribution([&](auto tag, const char* dist) {
    using Standard = GivenPrediction<decltype(tag)>;
    using Truncated = CompiledTruncation<decltype(tag)>;
    Truncated::run = registry.find({"censored", dist, "prediction", "0", "truncated"}).run;
    registry.add({"residuals", dist, "probability"},
                 model_kernel<BqlProbability<Standard, false, Truncated>>());
    registry.add({"residuals", dist, "log_probability"},
                 model_kernel<BqlProbability<Standard, true, Truncated>>());
    registry.add({"residuals", dist, "conditional"},
                 model_kernel<ConditionalScore<Standard, Truncated>>());
    registry.add({"residuals", dist, "quantile"},
                 model_kernel<QuantileScore<Standard, Truncated>>());
  });
}

}  // namespace stablelik::STABLELIK_TARGET
