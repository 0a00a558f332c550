// A shortcut is a formula that leaves out the rare cases, so that its loop is short, and takes two
// steps (see math/steps.hpp). It is a struct with
//   inputs, outputs     how many of each
//   prepare(in)         starts on a pack of records
//   finish(in, out)     false if one of them is invalid or rare. The general routine then takes the
//                       rest of the block, so the two must give the same bits
// One with a member `reads_table` has finish(in, out, table).
#pragma once

#include "stablelik/array/function_kernels.hpp"

namespace stablelik::STABLELIK_TARGET {

template <class Shortcut, class = void>
inline constexpr bool reads_table = false;
template <class Shortcut>
inline constexpr bool reads_table<Shortcut, std::void_t<decltype(Shortcut::reads_table)>> = true;

/// Returns how many records it has done.
template <class Shortcut>
STABLELIK_FUSED STABLELIK_NOINLINE std::size_t run_shortcut(const double* const* in,
                                                            double* const* out,
                                                            std::size_t n) noexcept {
  Shortcut steps[2];
  for (std::size_t at = 0, turn = 0; at <= n; at += Pack::size, turn ^= 1) {
    Pack arguments[Shortcut::inputs], results[Shortcut::outputs];
    if (at < n) {
      load_columns<Shortcut::inputs>(arguments, in, at);
      steps[turn].prepare(arguments);
    }
    if (at == 0) continue;
    const std::size_t from = at - Pack::size;
    if (n == block_size) {
      prefetch_next_block<Shortcut::inputs>(in, from);
      prefetch_next_block<Shortcut::outputs, true>(out, from);
    }
    load_columns<Shortcut::inputs>(arguments, in, from);
    if constexpr (reads_table<Shortcut>) {
      if (!steps[turn ^ 1].finish(arguments, results, in[Shortcut::inputs])) return from;
    } else {
      if (!steps[turn ^ 1].finish(arguments, results)) return from;
    }
    store_columns<Shortcut::outputs>(results, out, from);
  }
  return n;
}

template <class Shortcut, decltype(Kernel::run) General>
bool run_shortcut_first(const double* const* in, double* const* out, std::size_t n) noexcept {
  const std::size_t done = run_shortcut<Shortcut>(in, out, n);
  if (done == n) return true;
  const double* sources[Shortcut::inputs + 1] = {};
  double* targets[Shortcut::outputs];
  for (int i = 0; i < Shortcut::inputs; ++i) sources[i] = in[i] + done;
  if constexpr (reads_table<Shortcut>) sources[Shortcut::inputs] = in[Shortcut::inputs];
  for (int i = 0; i < Shortcut::outputs; ++i) targets[i] = out[i] + done;
  return General(sources, targets, n - done);
}

template <int Arguments>
using PackFunction = std::conditional_t<Arguments == 1, Pack (*)(const Pack&) noexcept,
                                        Pack (*)(const Pack&, const Pack&) noexcept>;

/// The kernel of a function in the catalogue.
template <int Arguments, PackFunction<Arguments> Function, class Steps>
constexpr Kernel elementwise_kernel() noexcept {
  if constexpr (Arguments == 2) {
    Kernel kernel = binary_kernel<Function>();
    if constexpr (!std::is_void_v<Steps>)
      kernel.run = run_shortcut_first<Steps, binary_kernel<Function>().run>;
    return kernel;
  } else if constexpr (std::is_void_v<Steps>) {
    return function_kernel<Elementwise<Function, 0>>();
  } else {
    return two_step_kernel<Steps>();
  }
}

}  // namespace stablelik::STABLELIK_TARGET
