// The kernels of cells, and of ordinal records, which find their ends and then run the cells'.
#pragma once

#include "stablelik/array/block.hpp"
#include "stablelik/families/ordinal.hpp"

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

/// The log of cells that are in order and do not underflow, as a shortcut.
template <class Link, int Inputs>
class LogCellShortcut {
 public:
  static constexpr int inputs = Inputs, outputs = 1;

  STABLELIK_INLINE void prepare(const Pack* in) noexcept {
    const Pack gap = in[1] - in[0];
    const Pack width = Inputs == 3 ? open_width(in[0], in[1], in[Inputs - 1]) : gap;
    in_order_ = all(gap >= 0.0 && (Inputs == 3 ? in[Inputs - 1] : gap) >= 0.0);
    log_.prepare(in[0], in[1], width);
  }
  STABLELIK_INLINE bool finish(const Pack*, Pack* out) const noexcept {
    return in_order_ && log_.finish(out[0]);
  }

 private:
  typename Link::template UsualLogCell<Pack> log_;
  bool in_order_;
};

template <class Link, class = void>
inline constexpr bool has_usual_log_cell = false;
template <class Link>
inline constexpr bool
    has_usual_log_cell<Link, std::void_t<typename Link::template UsualLogCell<Pack>>> = true;

template <class Link, int Order, int Inputs = 3>
constexpr Kernel cell_kernel() noexcept {
  Kernel kernel = function_kernel<CellFormula<Link, Order, Inputs>>();
  if constexpr (Order == 0 && has_usual_log_cell<Link>) {
    kernel.run = run_shortcut_first<LogCellShortcut<Link, Inputs>,
                                    run_function<CellFormula<Link, Order, Inputs>>>;
  }
  return kernel;
}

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

/// The ends of records that have one level each and no effects, as a shortcut. Their two intercepts
/// lie side by side.
class SingleLevelEnds {
 public:
  static constexpr int inputs = OrdinalEnds<false>::inputs, outputs = 3;
  static constexpr bool reads_table = true;

  STABLELIK_INLINE void prepare(const Pack* in) noexcept {
    const Pack &level = in[0], &first = in[3], &count = in[4];
    const Pack place = first + min(max(level - 1.0, 0.0), count - 2.0);
    intercepts_.choose(place);
    usual_ = all(level == in[1] && is_small_whole(level)) &&
             all(least(min(min(level, count - level), min(first, count - 2.0))) >= 0.0 &&
                 greatest(place) < 0x1p32 && is_finite(folded_sum(in[2])));
  }
  STABLELIK_INLINE bool finish(const Pack* in, Pack* out, const double* table) const noexcept {
    if (!usual_) return false;
    const Pair<Pack> found = intercepts_.entries(table);
    const Mask<Pack> lowest = in[0] == 0.0, highest = in[0] == in[4];
    const Pack above = select(lowest, infinity, select(highest, found.second, found.first));
    const Pack below = select(highest, -infinity, select(lowest, found.first, found.second));
    out[0] = below + in[2], out[1] = above + in[2], out[2] = above - below;
    return true;
  }

 private:
  NeighbourChoice<Pack> intercepts_;
  bool usual_;
};

template <class Link, int Order, bool WithEffects>
bool run_ordinal(const double* const* in, double* const* out, std::size_t n) noexcept {
  ScratchColumns<3> ends;
  constexpr auto find_ends = WithEffects
                                 ? find_ordinal_ends<true>
                                 : run_shortcut_first<SingleLevelEnds, find_ordinal_ends<false>>;
  const bool valid = find_ends(in, ends.at, n);
  cell_kernel<Link, Order>().run(ends.at, out, n);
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
inline constexpr Kernel kernel_of<ordinal::Record<Link, Order, WithEffects>>{
    OrdinalEnds<WithEffects>::inputs, CellFormula<Link, Order>::outputs, Pack::size,
    run_ordinal<Link, Order, WithEffects>, diagnose_ordinal<WithEffects>};

template <class Link, int Order, int Inputs>
inline constexpr Kernel kernel_of<ordinal::LogCell<Link, Order, Inputs>> =
    cell_kernel<Link, Order, Inputs>();

}  // namespace stablelik::STABLELIK_TARGET
