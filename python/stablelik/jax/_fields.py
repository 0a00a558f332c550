"""A kernel as a primitive: a call through XLA's foreign function interface, whose JVP rule calls
for the next order.

The rule is the primitive's own because `lax.scan` drops a `custom_jvp` after the first derivative.

The arguments are an array of the results' type, the kernel's inputs as cpp/runtime/xla.cpp takes
them, and the handles. All have the results' axes, of length 1 where they repeat.
"""

from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .. import _core
from .._backends.autodiff import Field, Formula
from ._product import batch_first, chain_product

if _core.xla_handler is None:
    raise ImportError(
        "stablelik was built without jaxlib's header, so it has no stablelik.jax. With jaxlib "
        "installed, build it again with pip install --no-build-isolation."
    )

_TARGET = "stablelik"
jax.ffi.register_ffi_target(_TARGET, _core.xla_handler, platform="cpu")

#: Its parameters are a formula and the fields wanted, in the kernel's order.
fields_primitive = Primitive("stablelik_fields")
fields_primitive.multiple_results = True


def _run(like: Any, *arrays: Any, formula: Formula, fields: tuple[Field, ...]) -> Any:
    kernel, wanted = formula.select(fields)
    return jax.ffi.ffi_call(_TARGET, [like] * len(fields))(
        *arrays[: len(formula.names)],
        kernel=kernel,
        names="\n".join(formula.names),
        table=np.int32(formula.table),
        wanted=np.int32(wanted),
    )


def _refuse_device(context: Any, *_: Any, **__: Any) -> Any:
    platforms = ", ".join(context.platforms or context.module_context.platforms)
    raise NotImplementedError(
        f"stablelik.jax runs on the CPU only, and this computation is for {platforms}. Move its "
        "arrays with jax.device_put(x, jax.devices('cpu')[0]), or set JAX_PLATFORMS=cpu."
    )


def _differentiate(
    primals: Any, tangents: Any, *, formula: Formula, fields: tuple[Field, ...]
) -> tuple[list[Any], list[Any]]:
    moves = [not isinstance(tangent, ad.Zero) for tangent in tangents[1:]]
    slopes = [formula.derivatives(field, moves) for field in fields]
    needed = tuple(sorted(set(fields).union(*(s.values() for s in slopes)), key=formula.position))
    results = fields_primitive.bind(*primals, formula=formula, fields=needed)
    known = dict(zip(needed, results, strict=True))
    handle_tangents = tangents[1 + len(formula.names) :]
    changes = []
    for field, slope in zip(fields, slopes, strict=True):
        terms = [chain_product(handle_tangents[at], known[by]) for at, by in slope.items()]
        changes.append(reduce(jnp.add, terms) if terms else jnp.zeros_like(known[field]))
    return [known[field] for field in fields], changes


def _batch(arguments: Any, axes: Any, **parameters: Any) -> tuple[list[Any], list[int]]:
    like, *arrays = batch_first(arguments, axes)
    (size,) = jnp.broadcast_shapes(*(array.shape[:1] for array in (like, *arrays)))
    like = jnp.broadcast_to(like, (size, *like.shape[1:]))
    results = fields_primitive.bind(like, *arrays, **parameters)
    return results, [0] * len(results)


fields_primitive.def_impl(_run)
fields_primitive.def_abstract_eval(lambda like, *_, formula, fields: [like] * len(fields))
mlir.register_lowering(fields_primitive, mlir.lower_fun(_run), platform="cpu")
mlir.register_lowering(fields_primitive, _refuse_device)
ad.primitive_jvps[fields_primitive] = _differentiate
batching.primitive_batchers[fields_primitive] = _batch
