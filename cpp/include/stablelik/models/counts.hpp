// One record of counts, as formulas (see record.hpp) over a model in one of its parameter forms.
//
// A form is a struct of static templates over the lane type, which all take the record's inputs:
//   inputs                        how many: the data, and then the parameter
//   check<Whole>(in, require)     its domain, in which counts must be whole or need not be
//   curve<Order, WithValue>(in)   the log-likelihood without its constant
//   peak(in)                      the saturated log-likelihood of whole counts, with its constant
//   deviance<ForLikelihood>(in)   a ModerateDeviance; for a likelihood, counts are whole and a
//                                 tiny deviance need not keep its digits beside the peak
//   extreme_deviance(in)          an ExtremeDeviance, for any record
//   has_bernoulli                 if true, also:
//   is_bernoulli(in)              one trial, and a count of 0 or 1
//   bernoulli(in)                 the log-likelihood of such a record
//
// With its constant, a log-likelihood is the peak less half the deviance. Neither is positive, so
// nothing cancels, however large the counts (Loader's saddle-point form).
#pragma once

#include "stablelik/math/curve.hpp"
#include "stablelik/math/tables/counts.hpp"
#include "stablelik/models/deviance.hpp"
#include "stablelik/models/record.hpp"

namespace stablelik::STABLELIK_TARGET {

template <class Form, class V>
STABLELIK_OUTLINE V with_constant(const V* in) noexcept {
  const V peak = Form::peak(in);
  const ModerateDeviance<V> fit = Form::template deviance<true>(in);
  if (all(fit.moderate)) return peak - fit.half;
  return peak - select(fit.moderate, fit.half, Form::extreme_deviance(in).half);
}

/// A count's log-likelihood, and its derivatives in the parameter up to `Order`.
template <class Form, int Order, bool Constant = true>
struct CountRecord {
  static constexpr int inputs = Form::inputs, outputs = Order + 1;

  template <class V, class Require>
  static STABLELIK_INLINE void check(const V* in, Require& require) noexcept {
    Form::template check<Constant>(in, require);
  }

  template <class V>
  static STABLELIK_INLINE void compute(const V* in, V* out) noexcept {
    if constexpr (Order >= 1 || !Constant) {
      const Curve<V> curve = Form::template curve < Order, !Constant || Form::has_bernoulli > (in);
      out[0] = curve.value;
      if constexpr (Order >= 1) out[1] = curve.slope;
      if constexpr (Order >= 2) out[2] = curve.curvature;
    }
    if constexpr (Constant && Form::has_bernoulli) {
      // One trial has no constant, and its value takes a single logarithm.
      const Mask<V> single = in[1] == 1.0;
      if (!any(single)) {
        out[0] = with_constant<Form>(in);
        return;
      }
      if constexpr (Order == 0) out[0] = Form::bernoulli(in);
      if (!all(single)) out[0] = select(single, out[0], with_constant<Form>(in));
    } else if constexpr (Constant) {
      out[0] = with_constant<Form>(in);
    }
  }
};

/// Both derivatives without the value, which is left 0: what a Newton step needs.
template <class Form, bool Whole = true>
struct CountSlopes : CountRecord<Form, 2, Whole> {
  template <class V>
  static STABLELIK_INLINE void compute(const V* in, V* out) noexcept {
    const Curve<V> curve = Form::template curve<2, false>(in);
    out[0] = 0.0;
    out[1] = curve.slope;
    out[2] = curve.curvature;
  }
};

/// The unit deviance or, with `Root`, its square root with the sign of the count less its mean.
template <class Form, bool Root>
struct CountDeviance {
  static constexpr int inputs = Form::inputs, outputs = 1;

  template <class V, class Require>
  static STABLELIK_INLINE void check(const V* in, Require& require) noexcept {
    Form::template check<false>(in, require);
  }

  template <class V>
  static STABLELIK_INLINE void compute(const V* in, V* out) noexcept {
    if constexpr (Form::has_bernoulli) {
      Mask<V> single = Form::is_bernoulli(in);
      if (any(single)) {
        const V half = abs(Form::bernoulli(in));
        if constexpr (Root) single = single && half > least_moderate && half < most_moderate;
        out[0] = Root ? residual_of<V>(half, in[0] - 0.5) : half + half;
        if (!all(single)) out[0] = select(single, out[0], of_any_record(in));
        return;
      }
    }
    out[0] = of_any_record(in);
  }

 private:
  template <class V>
  static STABLELIK_OUTLINE V of_any_record(const V* in) noexcept {
    const ModerateDeviance<V> fit = Form::template deviance<false>(in);
    const V result = Root ? residual_of(fit.half, fit.sign) : fit.half + fit.half;
    if (all(fit.moderate)) return result;
    const ExtremeDeviance<V> extreme = Form::extreme_deviance(in);
    return select(fit.moderate, result, Root ? extreme.residual : extreme.half + extreme.half);
  }
};

template <class Form>
using UnitDeviance = CountDeviance<Form, false>;
template <class Form>
using DevianceResidual = CountDeviance<Form, true>;

/// A table's entry for a whole count. Any other value gives some entry.
template <class V>
STABLELIK_INLINE V entry(const double* table, const V& count) noexcept {
  return gather(table, select(abs(count) < last_tabulated, abs(count), last_tabulated),
                V(last_tabulated));
}

/// The rules for a count, which is the record's input at `position`.
template <bool Whole, class V, class Require>
STABLELIK_INLINE void check_count(const V* in, int position, Require& require) noexcept {
  require.data(in[position] >= 0.0 && in[position] < infinity, position,
               "must be finite and at least 0");
  if constexpr (Whole) {
    require.data(is_whole(in[position]), position,
                 "must be a whole number: a count, not a proportion or a rate. With "
                 "constant=False it may be fractional");
  }
}

}  // namespace stablelik::STABLELIK_TARGET
