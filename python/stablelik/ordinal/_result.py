"""The result of an ordinal fit."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._errors import ConvergenceError, DomainError
from .._fit import Estimates, Floats, Summary, serial_blas
from ._comparisons import (
    Columns,
    LikelihoodRatio,
    compare_terms,
    likelihood_ratio,
    nested_columns,
    null_loglik,
)
from ._coordinates import Coordinates
from ._covariance import Covariance, sandwich
from ._effects import EffectsFit, read_shape
from ._groups import read_labels
from ._objective import Objective
from ._outcome import Scale
from ._predictions import Predictions, Predictor
from ._records import Indices
from ._residuals import normal_scores, open_uniform
from ._search import Settings, Solution
from ._summary import summarize

_MAX_JOINT_SIZE = 30_000


@dataclass
class Source:
    """What a result keeps of the call. `candidates` has the levels that got no probability too."""

    candidates: Objective
    scale: Scale
    order: Indices
    n_records: int
    group_labels: NDArray[Any] | None
    shape_unit: float
    settings: Settings


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OrdinalFit(Estimates, Predictions):
    """A fitted cumulative probability model. It keeps a copy of the data, and can be pickled.

    Attributes:
        coef, se, cov, names: The coefficients of X, with their standard errors, covariance and
            names.
        loglik: The log-likelihood at the estimates, without any penalty. It is not a maximum if
            levels were pooled.
        aic: −2 loglik + 2 df.
        df: The number of parameters; under a penalty, their effective number.
        n_iter: The Newton steps of all stages.
        link: The link's name.
        levels: The K levels, ascending. A range counts as its upper end, and an open one as the
            double next to its limit.
        intercepts: K − 1 of them: ``intercepts[j]`` belongs to P(Y >= ``levels[j + 1]``).
        gamma, gamma_names: The y-dependent effects: a row per intercept, a column per term.
        constraint_coef, constraint_se: With a constraint f, each term's γ in γ f(level).
        pooled_levels: How many pools of levels the estimates came from, or None for no pooling.
        group_sd, group_sd_se: The random intercept's standard deviation, or None.
        group_labels, group_effects: The groups, ascending, and their intercepts' modes.

    >>> result = sl.ordinal.fit([3, 4, 3, 2, 3, 1, 2, 1], [1, 2, 3, 4, 5, 6, 7, 8])
    >>> result.intercepts.round(2), result.predict_quantile([2, 7], 0.5)
    (array([7.01, 4.72, 1.11]), array([3, 1]))
    """

    df: float
    link: str
    levels: NDArray[Any]
    intercepts: Floats
    gamma: Floats
    gamma_names: list[str]
    constraint_coef: Floats | None
    constraint_se: Floats | None
    pooled_levels: int | None
    group_sd: float | None
    group_sd_se: float | None
    group_labels: NDArray[Any] | None
    group_effects: Floats | None
    _source: Source
    _found: EffectsFit
    _covariance: Covariance

    @classmethod
    def of(
        cls, source: Source, coordinates: Coordinates, parallel: Solution, found: EffectsFit
    ) -> Self:
        records, parameters, solution = found.objective.records, found.parameters, found.solution
        covariance = Covariance.of(found, parallel, coordinates)
        estimates = coordinates.estimates(records, parameters)
        border_cov = solution.information.border_cov

        gamma = coordinates.gamma(records, parameters)
        loadings, to_scores = gamma.copy(), np.eye(records.n_z)
        constraint_coef = constraint_se = None
        if records.shape is not None:
            slopes = coordinates.z.basis.transform @ parameters[records.gamma_slice]
            loadings, to_scores = records.shape[:, np.newaxis], slopes[:, np.newaxis]
            constraint_coef = slopes / source.shape_unit
            constraint_se = (
                covariance.errors_of_rows(covariance.constrained_rows) / source.shape_unit
            )
        group_sd_se = group_effects = None
        if solution.modes is not None:
            group_sd_se = float(np.sqrt(border_cov[-1, -1]))
            group_effects = solution.modes * parameters[-1] + 0.0  # no zeros with a sign

        df = float(records.n_nodes + records.n_x + (solution.modes is not None))
        df += 0 if records.shape is None else records.n_z
        if found.objective.penalty is not None:
            df -= float((border_cov[: records.n_x, : records.n_x] * found.objective.penalty).sum())
        predictor = Predictor(
            records.link,
            source.scale,
            coordinates,
            records.intercepts(parameters),
            estimates["coef"].copy(),
            loadings,
            to_scores,
            source.group_labels,
            None if group_effects is None else group_effects.copy(),
        )
        return cls(
            coef=estimates["coef"],
            se=covariance.errors_of_rows(covariance.coef_rows),
            cov=covariance.of_rows(covariance.coef_rows),
            names=coordinates.x.names,
            loglik=found.loglik,
            aic=2 * (df - found.loglik),
            df=df,
            n_iter=parallel.n_iter + (0 if solution is parallel else solution.n_iter),
            link=records.link,
            levels=source.scale.labels.copy(),
            intercepts=estimates["intercepts"],
            gamma=gamma,
            gamma_names=coordinates.z.names,
            constraint_coef=constraint_coef,
            constraint_se=constraint_se,
            pooled_levels=None if found.knots is None else len(found.knots) + 1,
            group_sd=estimates.get("group_sd"),
            group_sd_se=group_sd_se,
            group_labels=None if source.group_labels is None else source.group_labels.copy(),
            group_effects=group_effects,
            _predictor=predictor,
            _source=source,
            _found=found,
            _covariance=covariance,
        )

    @property
    def level_bounds(self) -> NDArray[Any]:
        """A row per level: the least and the greatest value that it holds.

        They differ where censoring leaves a range of values that no record tells apart.

        >>> obs = sl.Observations([1.0, 2.0, 2.5, 6.0], [1.0, 3.0, 4.0, 6.0])
        >>> sl.ordinal.fit(obs).level_bounds[1]
        array([2.5, 3. ])
        """
        scale = self._source.scale
        ends = (scale.low, scale.high) if scale.categories is None else (self.levels, self.levels)
        return np.column_stack(ends)

    @cached_property
    @serial_blas
    def intercept_se(self) -> Floats:
        """The standard error of every intercept, found on first use in O(K p²).

        Beyond 1,000 intercepts, what groups or distant intervals add to these is interpolated
        between exact values. `joint_cov` never interpolates that.

        >>> sl.ordinal.fit([0, 0, 1, 1]).intercept_se.round(12)
        array([1.])
        """
        return self._covariance.intercept_errors()

    @cached_property
    @serial_blas
    def gamma_se(self) -> Floats:
        """The standard error of each entry of `gamma`, from the observed information.

        >>> sl.ordinal.fit([0, 1, 2] * 2, nonproportional=[0, 0, 0, 1, 1, 1]).gamma_se.round(3)
        array([[1.732],
               [1.732]])
        """
        return self._covariance.gamma_errors()

    @serial_blas
    def joint_cov(self, intercept_indices: Any) -> Floats:
        """The covariance of these intercepts, followed by the coefficients.

        Each intercept costs one sparse solve.

        >>> sl.ordinal.fit([0, 0, 1, 1]).joint_cov([0]).round(12)
        array([[1.]])
        """
        count = len(self.intercepts)
        if isinstance(intercept_indices, tuple):  # NumPy would take it as an index for each axis
            intercept_indices = list(intercept_indices)
        try:
            selection = np.arange(count)[intercept_indices] if np.size(intercept_indices) else []
        except IndexError as error:
            raise DomainError(f"intercept_indices must select among {count}: {error}.") from None
        indices = np.array(selection, np.intp).ravel()
        if len(indices) > _MAX_JOINT_SIZE:
            raise DomainError(
                f"The covariance of {len(indices):,} intercepts is too large to form (the limit "
                f"is {_MAX_JOINT_SIZE:,}): use intercept_se, or select fewer."
            )
        return self._covariance.joint(indices)

    @serial_blas
    def robust_cov(self, clusters: Any = None) -> Floats:
        """The sandwich covariance of `coef`, with no small-sample factor.

        `clusters` labels the fitted records, and allows any dependence within a label. In a fit
        with groups, the groups are the default clusters, and none may be split between clusters.

        >>> result = sl.ordinal.fit([3, 4, 3, 2, 3, 1, 2, 1], [1, 2, 3, 4, 5, 6, 7, 8])
        >>> np.sqrt(result.robust_cov(clusters=list("aabbccdd"))).round(3)
        array([[0.154]])
        """
        grouping = self._found.objective.grouping
        codes = None if grouping is None else grouping.codes
        if clusters is not None:
            codes = read_labels("clusters", clusters, self._source.n_records)[1][self._source.order]
            if (codes == codes[0]).all():
                raise DomainError("clusters has a single cluster: a sandwich needs at least two.")
            if grouping is not None:
                of_group = codes[grouping.first_members]
                if (codes != of_group[grouping.codes]).any():
                    raise DomainError("clusters splits a group: each must lie in one cluster.")
        return sandwich(self._found.solution, self._covariance.coef_rows, codes)

    @cached_property
    @serial_blas
    def _null_test(self) -> LikelihoodRatio:
        solution = self._found.solution
        objective = self._source.candidates if self._found.knots is None else solution.objective
        df = self.df - len(self.intercepts) - (self.group_sd is not None)
        return likelihood_ratio(solution.loglik, null_loglik(objective, self._source.settings), df)

    def lr_test(self) -> LikelihoodRatio:
        """The likelihood-ratio test of all the covariates: (statistic, df, p_value).

        The null model keeps the weights, the offset and the groups.

        >>> test = sl.ordinal.fit([3, 4, 3, 2, 3, 1, 2, 1], [1, 2, 3, 4, 5, 6, 7, 8]).lr_test()
        >>> round(test.statistic, 3), test.df, round(test.p_value, 4)
        (7.145, 1.0, 0.0075)
        """
        return self._null_test

    @serial_blas
    def parallel_test(
        self, terms: Iterable[str] | None = None, *, constraint: Callable[[Any], Any] | None = None
    ) -> dict[str, LikelihoodRatio]:
        """Likelihood-ratio tests that a column's effect is the same at every level, by name.

        A nonproportional column is tested against the fit in which it alone is parallel. Any other
        column of X is tested against the fit in which it is nonproportional too. `terms` selects
        columns: by default the nonproportional ones or, if there are none, all of X. A fit without
        such columns may be given a `constraint`, which a continuous outcome needs.

        >>> y, treated = [0, 1, 2, 0, 1, 2], [0, 0, 0, 1, 1, 1]
        >>> result = sl.ordinal.fit(y, treated, weights=[4, 9, 4, 8, 3, 8])
        >>> round(result.parallel_test()["x0"].p_value, 4)
        0.0165
        """
        objective, coordinates = self._found.solution.objective, self._covariance.coordinates
        records, shape = objective.records, objective.records.shape
        if objective.penalty is not None:
            raise DomainError("A penalised fit has no likelihood-ratio test of parallel effects.")
        if constraint is not None:
            if records.n_z:
                raise DomainError("The fit has nonproportional terms, which fix the constraint.")
            shape = read_shape(constraint, self._source.scale)[0]
        if len(self.levels) < 3:
            raise DomainError(
                "With two levels, every effect is parallel: there is nothing to test."
            )

        fitted = Columns(
            coordinates.x.unrotated(records.x), coordinates.z.unrotated(records.effect_columns)
        )
        names = (self.gamma_names or self.names) if terms is None else terms
        tests = {}
        for name in [names] if isinstance(names, str) else names:
            smaller, larger = nested_columns(fitted, coordinates, name, is_free=shape is None)
            try:
                tests[name] = compare_terms(
                    objective, larger, smaller, shape, self._source.settings, pool=not records.n_z
                )
            except ConvergenceError as error:
                error.args = (f"In the test of {name!r}: {error}",)
                raise
        return tests

    def residuals(self, *, rng: Any = None, repeats: int | None = None) -> Floats:
        """Randomized quantile residuals, Φ⁻¹(P(Y < y) + U × P(Y = y)) with U uniform.

        They are standard normal under the model, censored records included, and finite however far
        out a record lies. They are given the groups' modes, and NaN where the weight is 0. `rng` is
        a seed or a NumPy generator; `repeats` adds a leading axis of independent draws.

        >>> np.sign(sl.ordinal.fit([0, 1, 1, 0]).residuals(rng=1))
        array([-1.,  1.,  1., -1.])
        """
        if repeats is not None and operator.index(repeats) < 1:
            raise DomainError(f"repeats is {repeats}: it must be at least 1.")
        objective, order = self._found.objective, self._source.order
        cells = objective.records.cells(self._found.parameters)
        if objective.grouping is not None and self._predictor.group_effects is not None:
            cells[:2] += self._predictor.group_effects[objective.grouping.codes]
        uniform = open_uniform(rng, (repeats or 1, self._source.n_records))
        scores = np.full(uniform.shape, np.nan)
        for row, draws in zip(scores, uniform, strict=True):
            row[order] = normal_scores(self.link, cells, draws[order])
        return scores[0] if repeats is None else scores

    def summary(self, level: float = 0.95) -> Summary:
        """A report to print, or to show in a notebook, with intervals at this level.

        Of more than 12 intercepts, it shows those at a few quantiles of y.

        >>> print(sl.ordinal.fit([0, 0, 1, 2]).summary().splitlines()[0])
        Ordinal regression, logit link
        """
        return summarize(self, self._found.objective, level)

    def __repr__(self) -> str:
        return (
            f"<OrdinalFit: {self.link} link, {len(self.levels):,} levels, "
            f"{len(self.coef)} coefficients, loglik {self.loglik:.10g}>"
        )
