// Turns a formula (see models/record.hpp) into a Kernel: the loop over the packs of a block.
#pragma once

#include "stablelik/array/kernel.hpp"
#include "stablelik/models/record.hpp"
#include "stablelik/simd/pack.hpp"

namespace stablelik::STABLELIK_TARGET {

template <int Count, class V>
STABLELIK_INLINE void load_columns(V* packs, const double* const* columns,
                                   std::size_t at) noexcept {
#pragma GCC unroll 16
  for (int i = 0; i < Count; ++i) packs[i] = V::load(columns[i] + at);
}

template <int Count>
STABLELIK_INLINE void store_columns(const Pack* packs, double* const* columns,
                                    std::size_t at) noexcept {
#pragma GCC unroll 16
  for (int i = 0; i < Count; ++i) packs[i].store(columns[i] + at);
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

/// Fails where the first output is NaN and no input is.
template <class Formula>
bool run_function(const double* const* in, double* const* out, std::size_t n) noexcept {
  bool valid = true;
  for (std::size_t at = 0; at < n; at += Pack::size) {
    Pack arguments[Formula::inputs], results[Formula::outputs];
    load_columns<Formula::inputs>(arguments, in, at);
    Formula::compute(arguments, results);
    Mask<Pack> invalid = is_nan(results[0]);
    if (any(invalid)) {
      for (const Pack& argument : arguments) invalid = invalid && !is_nan(argument);
      valid = valid && !any(invalid);
    }
    store_columns<Formula::outputs>(results, out, at);
  }
  return valid;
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

/// Some of a block's records, packed side by side.
class Selection {
 public:
  /// Adds the records of the pack at `at` whose bits are set.
  STABLELIK_INLINE void add(std::uint64_t lanes, std::size_t at) noexcept {
    // Four lanes at a time and without a branch: a nibble picks four 16-bit positions to append.
    static constexpr std::uint16_t positions[16][4] = {
        {},  {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
        {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    static constexpr std::uint8_t counts[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    std::size_t count = count_;
#pragma GCC unroll 8
    for (std::size_t lane = 0; lane < Pack::size; lane += 4) {
      const std::uint64_t nibble = (lanes >> lane) & 15;
      std::uint64_t four = 0;
      ::memcpy(&four, positions[nibble], sizeof four);
      four += (at + lane) * 0x0001000100010001;
      ::memcpy(records_ + count, &four, sizeof four);
      count += counts[nibble];
    }
    count_ = count;
  }

  std::size_t count() const noexcept { return count_; }

  /// Runs a block routine on the selected records alone.
  template <int Inputs, int Outputs>
  __attribute__((noinline)) void run(bool (*routine)(const double* const*, double* const*,
                                                     std::size_t) noexcept,
                                     const double* const* in, double* const* out) noexcept {
    std::size_t padded = count_;
    for (; padded % Pack::size != 0; ++padded) records_[padded] = records_[0];
    alignas(64) double storage[Inputs + Outputs][block_size + 8];
    double* columns[Inputs + Outputs];
    for (int i = 0; i < Inputs + Outputs; ++i) columns[i] = storage[i];
    for (std::size_t j = 0; j < padded; ++j) {
      const std::size_t record = records_[j];
#pragma GCC unroll 16
      for (int i = 0; i < Inputs; ++i) storage[i][j] = in[i][record];
    }
    routine(columns, columns + Inputs, padded);
    for (std::size_t j = 0; j < count_; ++j) {
      const std::size_t record = records_[j];
#pragma GCC unroll 16
      for (int i = 0; i < Outputs; ++i) out[i][record] = storage[Inputs + i][j];
    }
  }

 private:
  std::uint16_t records_[block_size + 4];
  std::size_t count_ = 0;
};

template <class Formula, class = void>
inline constexpr bool has_cases = false;
template <class Formula>
inline constexpr bool has_cases<Formula, std::void_t<typename Formula::First>> = true;

/// The outputs must not overlap the inputs. A `Checked` run fails where a rule is broken.
template <class Model, bool Checked = true>
bool run_model(const double* const* in, double* const* out, std::size_t n) noexcept {
  Conjunction<Pack> require;
  [[maybe_unused]] Selection others;
  for (std::size_t at = 0; at < n; at += Pack::size) {
    Pack arguments[Model::inputs], results[Model::outputs];
    load_columns<Model::inputs>(arguments, in, at);
    if constexpr (Checked) Model::check(arguments, require);
    if constexpr (has_cases<Model>) {
      const Mask<Pack> first = Model::First::applies(arguments);
      others.add(~first.lanes(), at);
      if (!any(first)) continue;
      Model::First::compute(arguments, results);
    } else {
      Model::compute(arguments, results);
    }
    store_columns<Model::outputs>(results, out, at);
  }
  if constexpr (has_cases<Model>) {
    constexpr auto run_rest = run_model<typename Model::Rest, false>;
    if (others.count() == n) {
      run_rest(in, out, n);
    } else if (others.count() > 0) {
      others.template run<Model::inputs, Model::outputs>(run_rest, in, out);
    }
  }
  return all(require.holds);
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
