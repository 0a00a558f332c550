#include "../registry.hpp"
#include "stablelik/array/block.hpp"
#include "stablelik/math/xlogy.hpp"
#include "stablelik/models/count_shortcuts.hpp"
#include "stablelik/models/poisson.hpp"

namespace stablelik::STABLELIK_TARGET {
namespace {

/// The kernel of a model that has the two parts of a Hoisting.
template <class Model>
Kernel hoisting_kernel() {
  static constexpr Hoisting parts{model_kernel<typename Model::Terms>(),
                                  model_kernel<typename Model::GivenTerms>()};
  Kernel kernel = model_kernel<Model>();
  kernel.hoisting = &parts;
  return kernel;
}

template <class Form, int Order, bool Constant>
Kernel record_kernel() {
  using Model = CountRecord<Form, Order, Constant>;
  if constexpr (Constant) {
    return hoisting_kernel<Model>();
  } else {
    return model_kernel<Model>();
  }
}

template <class Form>
void add_deviances(Registry& registry, const char* model, const char* given) {
  registry.add({model, given, "deviance"}, model_kernel<UnitDeviance<Form>>());
  registry.add({model, given, "residual"}, model_kernel<DevianceResidual<Form>>());
}

template <class Form, bool Constant>
void add_orders(Registry& registry, const char* model, const char* given) {
  const char* terms = Constant ? "constant" : "no-constant";
  registry.add({model, given, terms, "0"}, record_kernel<Form, 0, Constant>());
  registry.add({model, given, terms, "1"}, record_kernel<Form, 1, Constant>());
  registry.add({model, given, terms, "2"}, record_kernel<Form, 2, Constant>());
  for (const char* order : order_names) {
    registry.add({model, given, terms, order, "slopes"},
                 model_kernel<CountSlopes<Form, Constant>>());
  }
}

template <class Form>
void add_form(Registry& registry, const char* model, const char* given) {
  add_orders<Form, true>(registry, model, given);
  add_orders<Form, false>(registry, model, given);
  add_deviances<Form>(registry, model, given);
}

}  // namespace

void register_counts(Registry& registry) {
  registry.add({"xlogy"}, binary_kernel<xlogy<Pack>>());
  registry.add({"xlog1py"}, binary_kernel<xlog1py<Pack>>());
  registry.add({"log1pmx"}, two_step_kernel<Log1pmx<Pack>>());
  registry.add({"log_binom"}, binary_kernel<log_binom<Pack>>());

  add_form<poisson::GivenMean>(registry, "poisson", "mean");
  add_form<poisson::GivenEta>(registry, "poisson", "eta");
  add_form<binomial::GivenP>(registry, "binomial", "p");
  add_deviances<binomial::GivenMean>(registry, "binomial", "mean");
  for_each_link([&](auto tag, const char* link) {
    using Link = decltype(tag);
    add_form<binomial::GivenEta<Link>>(registry, "binomial", link);
    registry.add({"binomial", link, "information"}, model_kernel<binomial::Information<Link>>());
  });
}

}  // namespace stablelik::STABLELIK_TARGET
