// The kernels of cells, and of ordinal records, which find their ends and then run the cells'.
#pragma once

#include "stablelik/array/block.hpp"
#include "stablelik/models/ordinal.hpp"

namespace stablelik::STABLELIK_TARGET {

/// Inputs: lower, upper and, if there are three, width. Outputs: the fields of CellDerivatives.
template <class Link, int Order, int Inputs = 3>
struct CellFormula {
  static constexpr int inputs = Inputs, outputs = cell_fields<Order>;

  template <class V>
  static STABLELIK_INLINE void compute(const V* in, V* out) noexcept {
    const V width = Inputs == 3 ? in[Inputs - 1] : width_between(in[0], in[1]);
    write_cell<Link, Order>(in[0], in[1], width, out);
  }
};

template <bool WithEffects>
STABLELIK_NOINLINE bool find_ordinal_ends(const double* const* in, double* const* ends,
                                          std::size_t n) noexcept {
  using Ends = OrdinalEnds<WithEffects>;
  using Few = PackOfRegisters<2>;  // short chains, and too many values for a whole pack
  Conjunction<Few> require;
  for (std::size_t at = 0; at < n; at += Few::size) {
    Few arguments[Ends::inputs];
    load_columns<Ends::inputs>(arguments, in, at);
    const CellEnds<Few> cell = Ends::find(arguments, in[Ends::inputs], require);
    cell.lower.store(ends[0] + at);
    cell.upper.store(ends[1] + at);
    cell.width.store(ends[2] + at);
  }
  return all(require.holds);
}

template <class Link, int Order, bool WithEffects>
bool run_ordinal(const double* const* in, double* const* out, std::size_t n) noexcept {
  Columns<3> ends;
  const bool valid = find_ordinal_ends<WithEffects>(in, ends.at, n);
  run_function<CellFormula<Link, Order>>(ends.at, out, n);
  return valid;
}

template <bool WithEffects>
Violation diagnose_ordinal(const double* record, const double* table) noexcept {
  FirstViolation require;
  OrdinalEnds<WithEffects>::find(record, table, require);
  return require.found;
}

/// Inputs: those of OrdinalEnds, with the intercepts as the table. Outputs: those of a cell.
template <class Link, int Order, bool WithEffects>
constexpr Kernel ordinal_kernel() noexcept {
  return {OrdinalEnds<WithEffects>::inputs, CellFormula<Link, Order>::outputs, Pack::size,
          run_ordinal<Link, Order, WithEffects>, diagnose_ordinal<WithEffects>};
}

}  // namespace stablelik::STABLELIK_TARGET
