"""What is particular to JAX: tracing, 32-bit mode, control flow and devices."""

import os
import subprocess
import sys

import numpy as np
import pytest
from extras import need
from numpy.testing import assert_allclose, assert_array_equal
from test_autodiff import CASES, LARGE_COUNTS, exact

import stablelik as sl

jax = need("jax")
slj = need("stablelik.jax")
jnp = jax.numpy

OBS = sl.Observations.from_limits([1.2, np.nan, 0.7], lloq=0.5, below=[0, 1, 0])


@pytest.fixture(autouse=True)
def _in_double():
    jax.config.update("jax_enable_x64", True)


def total(prediction, obs=OBS):
    return slj.censored_pointwise(obs, prediction, 0.8).sum()


def test_data_may_be_traced():
    expected = sl.censored.derivatives(OBS, 0.3, 0.8)
    for obs in (OBS, (OBS.lower, OBS.upper)):
        value, slope = jax.jit(jax.value_and_grad(total))(0.3, obs)
        assert_allclose([value, slope], [expected.value.sum(), expected.d_prediction.sum()], 1e-15)
        by_record = jax.vmap(jax.grad(total), (None, 0))(0.3, obs)
        assert_array_equal(by_record, expected.d_prediction)


@pytest.mark.parametrize(
    "wrap",
    [
        jax.jit,
        jax.checkpoint,
        lambda f: lambda x: jax.lax.map(f, x[None])[0],
        lambda f: lambda x: jax.lax.fori_loop(0, 2, lambda _, sum_: sum_ + f(x) / 2, 0.0),
        lambda f: lambda x: jax.lax.cond(x > 0, f, jnp.sin, x),
    ],
    ids=["jit", "checkpoint", "map", "loop", "cond"],
)
def test_second_derivatives_pass_through_control_flow(wrap):
    expected = sl.censored.derivatives(OBS, 0.3, 0.8).d2_prediction.sum()
    assert_allclose(jax.grad(jax.grad(wrap(total)))(jnp.array(0.3)), expected, 1e-15)
    assert_allclose(jax.hessian(wrap(total))(jnp.array(0.3)), expected, 1e-15)


def test_32_bit_mode_leaves_numpy_data_unrounded():
    jax.config.update("jax_enable_x64", False)
    obs = sl.Observations([1.0, 1e300, 0.1], [1.0 + 1e-9, np.inf, 0.1])
    expected = sl.censored.derivatives(obs, 2.0, 100.0, dist="lognormal")

    def terms(prediction):
        return slj.censored_pointwise(obs, prediction, 100.0, dist="lognormal")

    for values in (terms(2.0), jax.jit(terms)(2.0), jax.vmap(terms)(jnp.full(3, 2.0))[1]):
        assert values.dtype == np.float32
        assert_array_equal(values, np.float32(expected.value))
    assert_array_equal(jax.jacrev(terms)(2.0), np.float32(expected.d_prediction))
    assert terms(np.array(2.0)).dtype == np.float32
    assert slj.poisson_pointwise(5 * 10**15, 5e15) == np.float32(-18.99304568687706557588231)
    narrow = slj.ordinal_pointwise(1, [[1 + 1e-9, 1.0], [1.0, 0.1]], 0.0)
    assert_array_equal(narrow, np.float32(sl.ordinal.pointwise(1, [[1 + 1e-9, 1], [1, 0.1]], 0)))


@pytest.mark.parametrize("count", [jnp.uint32, jnp.int32, np.uint32, np.int64, np.float64, int])
def test_32_bit_mode_keeps_large_counts(count):
    jax.config.update("jax_enable_x64", False)
    terms = slj.binomial_pointwise(count(2**25), count(2**25 + 1), eta=25.0)
    assert_allclose(terms, LARGE_COUNTS, rtol=1e-7)


@pytest.mark.parametrize("count", [jnp.uint32, np.uint32, np.uint64])
def test_32_bit_mode_keeps_counts_beyond_int32(count):
    jax.config.update("jax_enable_x64", False)
    slope = jax.grad(lambda mean: slj.poisson_pointwise(count(2**31 + 1), mean))(2.0**31)
    assert slope == 2.0**-31


@pytest.mark.parametrize("in_double", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_strict_promotion_of_types_and_ranks(name, in_double):
    jax.config.update("jax_enable_x64", in_double)
    point, terms, _ = CASES[name]
    value, gradient, hessian = exact(name)

    def total(x):
        return terms(slj, x).sum()

    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        x = jnp.array(point)
        got = jax.jit(
            lambda x: (*jax.vmap(jax.value_and_grad(total))(x[None]), jax.hessian(total)(x))
        )(x)
    for ours, right in zip(got, ([value], [gradient], hessian), strict=True):
        assert_allclose(ours, right, rtol=1e-5, atol=1e-6)


def test_strict_promotion_allows_arguments_of_mixed_types():
    lower, width = jnp.float32([[0.0], [1.0]]), jnp.float64([1.0, 2.0, 3.0])
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        slope = jax.grad(lambda x: slj.log_cell(x, 5, width, link="logit").sum())(lower)
        effect = jax.grad(
            lambda e: slj.ordinal_pointwise(1, width[:1], lower, effect_upper=e).sum()
        )
        assert effect(jnp.float32(0.0)).dtype == slope.dtype == np.float32


def test_the_parameters_set_the_type():
    assert total(0.3).dtype == np.float64
    assert total(jnp.float32(0.3)).dtype == np.float32
    assert total(jnp.bfloat16(0.3)).dtype == np.float32
    assert total(jnp.int32(1)).dtype == np.float64
    assert jax.grad(total)(jnp.bfloat16(0.3)).dtype == jnp.bfloat16


def test_subnormal_numbers_survive_on_every_thread():
    x = np.full(100_000, 38.0)
    expected = sl.special.log_ndtr(x)
    assert 0 < -expected[0] < np.finfo(float).tiny
    assert_array_equal(jax.jit(slj.log_ndtr)(x), expected)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_other_devices_are_refused(platform):
    with pytest.raises(NotImplementedError, match=f"CPU only.*{platform}"):
        jax.jit(jax.grad(total)).trace(0.3).lower(lowering_platforms=(platform,))


SHARDED = """
import jax, numpy as np, stablelik as sl, stablelik.jax as slj
from jax.sharding import NamedSharding, PartitionSpec as P
level, intercepts = np.arange(8) % 3, np.float32([1, -1])
mesh = jax.sharding.Mesh(jax.devices(), "records")
def total(intercepts, level):
    return slj.ordinal_pointwise(level, intercepts, 0.25).sum()
mapped = jax.shard_map(
    lambda *x: jax.lax.psum(total(*x), "records"),
    mesh=mesh, in_specs=(P(), P("records")), out_specs=P(),
)
spread = jax.device_put(level, NamedSharding(mesh, P("records")))
expected = sl.ordinal.gradient(level, intercepts, 0.25).d_intercepts
for function in (total, mapped):
    np.testing.assert_allclose(jax.jit(jax.grad(function))(intercepts, spread), expected, 1e-6)
halves = jax.pmap(jax.grad(total), in_axes=(None, 0))(intercepts, level.reshape(2, 4))
np.testing.assert_allclose(halves.sum(0), expected, 1e-6)

explicit = jax.make_mesh((2,), ("records",), (jax.sharding.AxisType.Explicit,))
spread = jax.device_put((intercepts, level), NamedSharding(explicit, P("records")))
with jax.set_mesh(explicit):
    for arguments in (intercepts, spread[1]), spread:
        np.testing.assert_allclose(jax.jit(jax.grad(total))(*arguments), expected, 1e-6)
value = sl.ordinal.loglik(level, intercepts, 0.25)
np.testing.assert_allclose(jax.jit(total)(*spread), value, 1e-6)
"""


def test_records_spread_over_cpu_devices():
    environment = {**os.environ, "JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    subprocess.run([sys.executable, "-c", SHARDED], env=environment, check=True)
