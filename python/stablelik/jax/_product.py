"""The chain rule's product, as a primitive."""

from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

_product = Primitive("stablelik_chain_product")


def chain_product(a: Any, b: Any) -> Any:
    """a * b, but 0 if either is 0, though the other be infinite or NaN.

    So a record that is masked out adds nothing to a gradient, even if it is impossible. Written
    with `where`, this would not count as linear, and could not be transposed.
    """
    # Multiplying broadcasts the factors over the devices of a shard_map too.
    return _product.bind(a * jnp.ones_like(b), b * jnp.ones_like(a))


def batch_first(arrays: Any, axes: Any) -> list[Any]:
    """Each array with its batch axis first, of length 1 if it has none."""
    pairs = zip(arrays, axes, strict=True)
    return [x[None] if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in pairs]


def _multiply(a: Any, b: Any) -> Any:
    """In this form XLA drops both selections if `a` is a constant, as a total's cotangent is."""
    return jnp.where((b == 0) & ~jnp.isfinite(a), 0, a) * jnp.where(a == 0, 0, b)


def _transpose(cotangent: Any, a: Any, b: Any) -> tuple[Any, Any]:
    cotangent = ad.instantiate_zeros(cotangent)
    if ad.is_undefined_primal(a):
        return chain_product(cotangent, b), None
    return None, chain_product(a, cotangent)


_product.def_impl(jax.jit(_multiply))
_product.def_abstract_eval(lambda a, _: a)
mlir.register_lowering(_product, mlir.lower_fun(_multiply, multiple_results=False))
ad.defjvp(_product, lambda da, _, b: chain_product(da, b), lambda db, a, _: chain_product(a, db))
ad.primitive_transposes[_product] = _transpose
batching.primitive_batchers[_product] = lambda xs, axes: (chain_product(*batch_first(xs, axes)), 0)
