"""The migration of pickles from format 1, which release 0.1.0 wrote.

Such a pickle names that release's private classes. Each is read as a plain holder of its
attributes, from which the state of format 2 is put together.
"""

import pickle
from collections.abc import Callable
from typing import Any

import numpy as np

from ._labels import labels_to_plain

_PUBLIC_NAMES = {
    ("stablelik.censored._fit_result", "CensoredFit"): "stablelik.censored",
    ("stablelik.ordinal._result", "OrdinalFit"): "stablelik.ordinal",
    ("stablelik.ordinal._comparisons", "LikelihoodRatio"): "stablelik.ordinal",
}
_PRIVATE_MODULES = ("stablelik._fit._", "stablelik.ordinal._")


class _Attributes:
    """Stands for any private class. Some were named tuples, which are made with arguments."""

    def __new__(cls, *_: Any) -> "_Attributes":
        return super().__new__(cls)


class _Tuple(tuple[Any, ...]):
    def __new__(cls, *entries: Any) -> "_Tuple":
        return super().__new__(cls, entries)


class Unpickler(pickle.Unpickler):
    """Later formats name only public classes, and pass through this unchanged."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in _PUBLIC_NAMES:
            module = _PUBLIC_NAMES[module, name]
        elif module.startswith(_PRIVATE_MODULES) and name[0].isupper() and name != "Summary":
            return _Tuple if name == "Factor" else _Attributes
        return super().find_class(module, name)


def _observations(state: tuple[Any, ...]) -> dict[str, Any]:
    *arrays, index = state
    names = "lower", "upper", "lloq", "uloq"
    return dict(zip(names, arrays, strict=True), labels=labels_to_plain(index))


def _public(state: dict[str, Any], *cached: str) -> dict[str, Any]:
    return {name: value for name, value in state.items() if name[0] != "_" and name not in cached}


def _censored_fit(state: dict[str, Any]) -> dict[str, Any]:
    return {
        "estimates": _public(state)
        | {"df": len(state["coef"]) + 1.0, "n_records": sum(state["counts"].values())},
        "is_penalised": False,
        "predictor": {
            "encoder": _encoder(state["_encoder"]),
            "slopes": state["coef"][int(state["_encoder"].intercept) :].copy(),
            "centre": state["_centre"],
            "at_centre": state["_eta_at_centre"],
            "has_offset": False,  # not recorded
            "group_labels": None,
            "group_effects": None,
        },
        "data": None,
    }


def _ordinal_fit(state: dict[str, Any]) -> dict[str, Any]:
    source, found, coordinates = state["_source"], state["_found"], state["_predictor"].coordinates
    records, grouping = found.objective.records, found.objective.grouping
    candidates, first_effect = source.candidates.records, int(records.node_size > 1)
    nodes = None if grouping is None else len(grouping.nodes)
    is_pooled = found.knots is not None
    return {
        "estimates": _public(state, "intercept_se", "gamma_se") | {"nodes": nodes},
        "levels": vars(source.scale) | {"ties": {"n_merged": 0, "noise": 0.0}},
        "x": _terms(coordinates.x),
        "z": _terms(coordinates.z),
        "offset_centre": coordinates.offset_centre,
        "records": {
            "total": source.n_records,
            "positions": source.order,
            "index": None,
            "level": records.level,
            "highest": records.highest,
            "candidates": (candidates.n_intercepts + 1, candidates.level, candidates.highest),
            "weights": records.weights,
            "weight_unit": 1.0,
            "offset": records.offset,
            "x": records.x[:, : records.n_x],
            "z": records.z[:, first_effect : first_effect + records.n_z],
            "groups": None if grouping is None else grouping.codes,
        },
        "penalty": found.objective.penalty,
        "shape": records.shape,
        "shape_unit": source.shape_unit,
        "parameters": _parameters(records, found.parameters),
        "knots": found.knots,
        "information_at": None,
        "settings": {
            "tol": source.settings.tol,
            "max_iter": source.settings.max_iter,
            "pool": is_pooled or not records.n_z,
            "choose_nodes": False,
        },
    }


def _parameters(records: Any, vector: Any) -> dict[str, Any]:
    """The vector had the intercepts with any free effects, then padded coefficients and effects."""
    blocks = vector[: records.n_nodes].reshape(-1, records.node_size)
    first_effect = records.n_nodes + records.x.shape[1]
    return {
        "intercepts": blocks[:, 0],
        "coef": vector[records.coef_slice],
        "effects": blocks[:, 1:] if records.shape is None else vector[first_effect:][: records.n_z],
        "group_sd": vector[records.n_parameters :],
    }


def _terms(terms: Any) -> dict[str, Any]:
    basis = {name: getattr(terms.basis, name) for name in ("centre", "spread", "rotation", "gram")}
    return {"encoder": _encoder(terms.encoder), "basis": basis}


def _encoder(encoder: Any) -> dict[str, Any]:
    plain: dict[str, Any] = vars(encoder) | {"terms": None}
    if encoder.recipe is None:
        return plain
    recipe, spec = encoder.recipe, encoder.recipe.spec
    plain["terms"] = {
        str(each.term): list(each.columns) for each in spec.structure if each.term.degree
    }
    plain["recipe"] = {
        "terms": [
            [(each.expr, each.eval_method.value) for each in term.factors] for term in spec.formula
        ],
        "variables": {
            name: "factor" if name in recipe.factors else None for name in recipe.variables
        },
        "orders": {},
        "levels": {
            text: np.fromiter(state["categories"], object)
            for text, (_, state) in spec.encoder_state.items()
            if "categories" in state
        },
        "transforms": spec.transform_state,
        "unrepeatable": recipe.unrepeatable,
    }
    return plain


#: By the name of the public class.
MIGRATIONS: dict[str, Callable[[Any], dict[str, Any]]] = {
    "Observations": _observations,
    "CensoredFit": _censored_fit,
    "OrdinalFit": _ordinal_fit,
}
