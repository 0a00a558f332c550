// Turns a formula (see models/record.hpp) into a Kernel: the loop over the packs of a block.
#pragma once

#include "stablelik/array/selection.hpp"
#include "stablelik/models/record.hpp"
#include "stablelik/simd/pack.hpp"

namespace stablelik::STABLELIK_TARGET {

template <int Count, class V>
STABLELIK_INLINE void load_columns(V* packs, const double* const* columns,
                                   std::size_t at) noexcept {
  STABLELIK_UNROLL(16)
  for (int i = 0; i < Count; ++i) packs[i] = V::load(columns[i] + at);
}

template <int Count, class V>
STABLELIK_INLINE void store_columns(const V* packs, double* const* columns,
                                    std::size_t at) noexcept {
  STABLELIK_UNROLL(16)
  for (int i = 0; i < Count; ++i) packs[i].store(columns[i] + at);
}

/// The processor's own prefetcher rests while a kernel works on records that it has already read.
template <int Count>
STABLELIK_INLINE void prefetch_next_block(const double* const* columns, std::size_t at) noexcept {
  STABLELIK_UNROLL(16)
  for (int i = 0; i < Count; ++i) prefetch<Pack>(columns[i] + at, block_size);
}

/// Keeps the first rule that one record breaks.
struct FirstViolation {
  Violation found{nullptr, 0, false};

  void data(bool holds, int input, const char* rule) noexcept {
    if (!holds && found.rule == nullptr) found = {rule, input, false};
  }
  void parameter(bool holds, int input, const char* rule) noexcept {
    if (!holds && found.rule == nullptr) found = {rule, input, true};
  }
};

/// Whether a result is NaN though none of its arguments is.
template <int Inputs>
STABLELIK_INLINE bool is_invalid(const Pack& result, const Pack* arguments) noexcept {
  Mask<Pack> invalid = is_nan(result);
  if (STABLELIK_LIKELY(!any(invalid))) return false;
  for (int i = 0; i < Inputs; ++i) invalid = invalid && !is_nan(arguments[i]);
  return any(invalid);
}

/// Fails where the first output is invalid.
template <class Formula>
STABLELIK_FUSED STABLELIK_NOINLINE bool run_function(const double* const* in, double* const* out,
                                                     std::size_t n) noexcept {
  bool valid = true;
  for (std::size_t at = 0; at < n; at += Pack::size) {
    Pack arguments[Formula::inputs], results[Formula::outputs];
    load_columns<Formula::inputs>(arguments, in, at);
    Formula::compute(arguments, results);
    if (is_invalid<Formula::inputs>(results[0], arguments)) valid = false;
    store_columns<Formula::outputs>(results, out, at);
  }
  return valid;
}

template <class Function, class = void>
inline constexpr bool is_partial = false;
template <class Function>
inline constexpr bool is_partial<Function, std::void_t<decltype(Function::partial)>> = true;

/// The same for a function in two steps (see math/steps.hpp).
template <class Function>
STABLELIK_FUSED STABLELIK_NOINLINE bool run_two_steps(const double* const* in, double* const* out,
                                                      std::size_t n) noexcept {
  const double* const source = in[0];
  double* const target = out[0];
  Function steps[2];
  bool valid = true;
  for (std::size_t at = 0, turn = 0; at <= n; at += Pack::size, turn ^= 1) {
    if (at < n) steps[turn].prepare(Pack::load(source + at));
    if (at == 0) continue;
    const Pack argument = Pack::load(source + at - Pack::size);
    const Pack result = steps[turn ^ 1].finish(argument);
    if (is_partial<Function> && is_invalid<1>(result, &argument)) valid = false;
    result.store(target + at - Pack::size);
  }
  return valid;
}

template <class Function>
constexpr Kernel two_step_kernel() noexcept {
  return {1, 1, Pack::size, run_two_steps<Function>, nullptr};
}

template <class Formula>
constexpr Kernel function_kernel() noexcept {
  return {Formula::inputs, Formula::outputs, Pack::size, run_function<Formula>, nullptr};
}

/// A plain function of packs, as a formula.
template <auto Function, int... Input>
struct Elementwise {
  static constexpr int inputs = sizeof...(Input), outputs = 1;

  static STABLELIK_INLINE void compute(const Pack* in, Pack* out) noexcept {
    out[0] = Function(in[Input]...);
  }
};

// The parameter's type picks among a function's overloads.
template <Pack (*Function)(const Pack&) noexcept>
constexpr Kernel unary_kernel() noexcept {
  return function_kernel<Elementwise<Function, 0>>();
}
template <Pack (*Function)(const Pack&, const Pack&) noexcept>
constexpr Kernel binary_kernel() noexcept {
  return function_kernel<Elementwise<Function, 0, 1>>();
}
template <Pack (*Function)(const Pack&, const Pack&, const Pack&) noexcept>
constexpr Kernel ternary_kernel() noexcept {
  return function_kernel<Elementwise<Function, 0, 1, 2>>();
}

template <class Formula, class = void>
inline constexpr bool has_cases = false;
template <class Formula>
inline constexpr bool has_cases<Formula, std::void_t<typename Formula::First>> = true;

template <class Formula, class = void>
inline constexpr bool is_difference = false;
template <class Formula>
inline constexpr bool is_difference<Formula, std::void_t<typename Formula::Term>> = true;

template <class Formula, class = void>
inline constexpr bool is_refined = false;
template <class Formula>
inline constexpr bool is_refined<Formula, std::void_t<typename Formula::Finer>> = true;

/// A rare case with many live values may ask for a pack of fewer `registers`. On a whole pack, its
/// spills could overflow a small stack.
template <class Formula, class = void>
inline constexpr bool is_narrowed = false;
template <class Formula>
inline constexpr bool is_narrowed<Formula, std::void_t<decltype(Formula::registers)>> = true;

/// The outputs must not overlap the inputs. A `Checked` run fails where a rule is broken.
template <class Model, bool Checked = true>
bool run_model(const double* const* in, double* const* out, std::size_t n) noexcept;

template <class Formula>
void run_difference(const double* const* in, double* const* out, std::size_t n) noexcept {
  using Term = typename Formula::Term;
  Columns<Term::inputs> minuends, subtrahends;
  for (std::size_t at = 0; at < n; at += Pack::size) {
    Pack arguments[Formula::inputs], minuend[Term::inputs], subtrahend[Term::inputs];
    load_columns<Formula::inputs>(arguments, in, at);
    Formula::operands(arguments, minuend, subtrahend);
    store_columns<Term::inputs>(minuend, minuends.at, at);
    store_columns<Term::inputs>(subtrahend, subtrahends.at, at);
  }
  Columns<Term::outputs> less;
  run_model<Term>(minuends.at, out, n);
  run_model<Term>(subtrahends.at, less.at, n);
  for (int i = 0; i < Term::outputs; ++i) {
    for (std::size_t at = 0; at < n; at += Pack::size) {
      (Pack::load(out[i] + at) - Pack::load(less.at[i] + at)).store(out[i] + at);
    }
  }
}

/// A model's own loop, which notes the records that it leaves to other models. Its large frame is
/// gone from the stack by the time that they run.
template <class Model, bool Checked>
STABLELIK_FUSED STABLELIK_NOINLINE bool run_packs(const double* const* in, double* const* out,
                                                  std::size_t n,
                                                  [[maybe_unused]] Selection& others) noexcept {
  Conjunction<Pack> require;
  for (std::size_t at = 0; at < n; at += Pack::size) {
    Pack arguments[Model::inputs];
    [[maybe_unused]] Pack results[Model::outputs];
    load_columns<Model::inputs>(arguments, in, at);
    if constexpr (Checked) {
      if (n == block_size) prefetch_next_block<Model::inputs>(in, at);
      Model::check(arguments, require);
    }
    if constexpr (is_refined<Model>) {
      others.add(Model::Finer::applies(arguments, Pack::load(out[0] + at)).lanes());
    } else if constexpr (has_cases<Model>) {
      const Mask<Pack> first = Model::First::applies(arguments);
      others.add(~first.lanes());
      if constexpr (!is_difference<typename Model::First>) {
        if (!any(first)) continue;
        Model::First::compute(arguments, results);
        store_columns<Model::outputs>(results, out, at);
      }
    } else if constexpr (is_narrowed<Model>) {
      using Narrow = PackOfRegisters<Model::registers>;
      for (std::size_t part = at; part < at + Pack::size; part += Narrow::size) {
        Narrow few[Model::inputs], found[Model::outputs];
        load_columns<Model::inputs>(few, in, part);
        Model::compute(few, found);
        store_columns<Model::outputs>(found, out, part);
      }
    } else {
      Model::compute(arguments, results);
      store_columns<Model::outputs>(results, out, at);
    }
  }
  return all(require.holds);
}

template <class Model, bool Checked>
bool run_model(const double* const* in, double* const* out, std::size_t n) noexcept {
  if constexpr (is_refined<Model>) run_model<typename Model::Rough, false>(in, out, n);
  Selection others;
  const bool valid = run_packs<Model, Checked>(in, out, n, others);
  if constexpr (is_refined<Model>) {
    constexpr auto refine = run_model<typename Model::Finer, false>;
    if (!others.is_empty()) others.template run<Model::inputs, 1>(refine, in, out);
  } else if constexpr (has_cases<Model>) {
    if constexpr (is_difference<typename Model::First>) {
      if (!others.is_whole()) run_difference<typename Model::First>(in, out, n);
    }
    constexpr auto run_rest = run_model<typename Model::Rest, false>;
    if (others.is_whole()) {
      run_rest(in, out, n);
    } else if (!others.is_empty()) {
      others.template run<Model::inputs, Model::outputs>(run_rest, in, out);
    }
  }
  return valid;
}

template <class Model>
Violation diagnose_model(const double* record, const double*) noexcept {
  FirstViolation require;
  Model::check(record, require);
  return require.found;
}

template <class Model>
constexpr Kernel model_kernel() noexcept {
  return {Model::inputs, Model::outputs, Pack::size, run_model<Model>, diagnose_model<Model>};
}

}  // namespace stablelik::STABLELIK_TARGET
