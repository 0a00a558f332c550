#include "ordinal_records.hpp"

#include <algorithm>
#include <limits>

#include "ordinal_terms.hpp"
#include "tasks.hpp"

namespace stablelik::ordinal_fit {
namespace {

using STABLELIK_TARGET::prefetch_address;

/// What the y-dependent effects add to a cell's two ends and to its width.
struct EffectTerms {
  double lower = 0;
  double upper = 0;
  double width = 0;
};

template <Effects kEffects>
void place_ends(const OrdinalRecords& records, const double* parameters, const double* offset,
                double open_end, std::size_t begin, std::size_t count, Cells cells) {
  // eta and z'γ wait in the output until each record's turn.
  const double* border = parameters + records.n_nodes();
  records.routines->products(rows_from(records.x, begin), border, count, cells.lower);
  if constexpr (kEffects == Effects::kConstrained) {
    records.routines->products(rows_from(records.z, begin), border + records.x.width, count,
                               cells.width);
  }
  const std::size_t node_size = kEffects == Effects::kFree ? records.node_size : 1;
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t i = begin + k;
    const auto upper_index = static_cast<std::size_t>(std::max(records.level[i] - 1, 0));
    const auto lower_index =
        static_cast<std::size_t>(std::min(records.highest[i], records.n_intercepts - 1));
    const double* upper_node = parameters + upper_index * node_size;
    const double* lower_node = parameters + lower_index * node_size;
    double upper = records.has_upper(i) ? upper_node[0] : open_end;
    double lower = records.has_lower(i) ? lower_node[0] : -open_end;
    double width = upper - lower;

    if constexpr (kEffects != Effects::kNone) {
      EffectTerms effect;
      if constexpr (kEffects == Effects::kConstrained) {
        const double upper_shape = records.shape[upper_index];
        const double lower_shape = records.shape[lower_index];
        const double slope = cells.width[k];
        effect = {lower_shape * slope, upper_shape * slope, (upper_shape - lower_shape) * slope};
      } else {
        const double* z = rows_from(records.z, i).data;
        for (std::size_t term = 1; term < node_size; ++term) {
          effect.lower += z[term] * lower_node[term];
          effect.upper += z[term] * upper_node[term];
          effect.width += z[term] * (upper_node[term] - lower_node[term]);
        }
      }
      lower += effect.lower;
      upper += effect.upper;
      width += effect.width;
      if (width >= 0 && upper < lower) upper = lower;  // the ends were rounded past each other
    }

    const double eta = offset == nullptr ? cells.lower[k] : cells.lower[k] + offset[i];
    cells.lower[k] = lower + eta;
    cells.upper[k] = upper + eta;
    cells.width[k] = width;
  }
}

auto placement_for(Effects effects) {
  if (effects == Effects::kFree) return place_ends<Effects::kFree>;
  if (effects == Effects::kConstrained) return place_ends<Effects::kConstrained>;
  return place_ends<Effects::kNone>;
}

/// Calls visit(begin, count) for each block of n records, on threads.
template <class Visit>
void for_each_block(std::size_t n, Visit visit) {
  constexpr std::size_t kTask = 256 * kTermBlock;
  fit::run_tasks((n + kTask - 1) / kTask, [&](std::size_t task) {
    const std::size_t end = std::min(n, (task + 1) * kTask);
    for (std::size_t begin = task * kTask; begin < end; begin += kTermBlock) {
      fit::checkpoint(kTermBlock * 64);
      visit(begin, std::min(kTermBlock, end - begin));
    }
  });
}

Cells cells_from(Cells cells, std::size_t first) {
  return {cells.lower + first, cells.upper + first, cells.width + first};
}

}  // namespace

void find_cells(const OrdinalRecords& records, const double* parameters, std::size_t begin,
                std::size_t count, Cells cells) {
  placement_for(records.effects)(records, parameters, records.offset,
                                 std::numeric_limits<double>::infinity(), begin, count, cells);
}

void find_all_cells(const OrdinalRecords& records, const double* parameters, Cells cells) {
  for_each_block(records.size, [&](std::size_t begin, std::size_t count) {
    find_cells(records, parameters, begin, count, cells_from(cells, begin));
  });
}

void find_all_movements(const OrdinalRecords& records, const double* direction, Cells movements) {
  for_each_block(records.size, [&](std::size_t begin, std::size_t count) {
    placement_for(records.effects)(records, direction, nullptr, 0.0, begin, count,
                                   cells_from(movements, begin));
  });
}

void keep_in_order(const double* parameters, const double* step, std::size_t count,
                   const bool* linear, double* moved) {
  double regained = 0;
  double at_middle = 0;
  for (std::size_t j = 0; j + 1 < count; ++j) {
    const double shrinkage = std::max(step[j + 1] - step[j], 0.0);
    const double gap = parameters[j] - parameters[j + 1];
    const bool is_straight = gap - shrinkage > 1 || (linear != nullptr && linear[j]);
    if (!is_straight && gap + shrinkage > 0) regained += shrinkage * shrinkage / (gap + shrinkage);
    moved[j + 1] -= regained;
    if (j == (count - 1) / 2) at_middle = regained;
  }
  for (std::size_t j = 0; j < count; ++j) moved[j] += at_middle;  // hold the middle still
}

// Reading in the caller's order and writing whole rows suits every layout of the columns.
void gather_rows(const std::vector<fit::ScaledColumn>& columns, const std::int64_t* place,
                 std::size_t n, double* rows, std::size_t width) {
  constexpr std::size_t kAhead = 16;
  for_each_block(n, [&](std::size_t begin, std::size_t count) {
    for (std::size_t i = begin; i < begin + count; ++i) {
      if (i + kAhead < n && place[i + kAhead] >= 0) {
        const double* later = rows + static_cast<std::size_t>(place[i + kAhead]) * width;
        prefetch_address<true>(later);
        prefetch_address<true>(later + width - 1);
      }
      if (place[i] < 0) continue;
      double* entry = rows + static_cast<std::size_t>(place[i]) * width;
      for (const auto& [data, stride, centre, factor] : columns) {
        *entry++ = (data[static_cast<std::ptrdiff_t>(i) * stride] - centre) * factor;
      }
    }
  });
}

}  // namespace stablelik::ordinal_fit
