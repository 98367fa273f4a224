"""The baselines in JAX: ``lax.scan`` over steps, ``vmap`` over runs."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from benchmarks.baselines import GAMMA, LEAK, Baseline, decay
from benchmarks.workload import LANES, NOISE_STD, SPECTRUM, W0, W_STAR, D

jax.config.update("jax_enable_x64", True)


def _sweep(one_run: Callable[[Any, Any], Any]) -> Baseline:
    all_runs = jax.jit(jax.vmap(one_run, (0, None)))

    def sweep(sizes: list[int], runs: int) -> ArrayLike:
        for n in sizes:
            W = np.asarray(all_runs(jax.random.split(jax.random.key(n), runs), decay(n)))
        return W

    return sweep


@_sweep
def gaussian(key: Any, multipliers: Any) -> Any:
    def step(W: Any, inputs: Any) -> tuple[Any, None]:
        key, multiplier = inputs
        normals = jax.random.normal(key, (D + 1,))
        x = normals[:D] * np.sqrt(SPECTRUM)
        y, p = jnp.maximum(x @ W_STAR, 0) + NOISE_STD * normals[D], W @ x
        return W + jnp.outer(multiplier * GAMMA * jnp.where(p > 0, y - p, y * LEAK), x), None

    keys = jax.random.split(key, len(multipliers))
    return jax.lax.scan(step, jnp.tile(W0, (LANES, 1)), (keys, multipliers))[0]


@_sweep
def bernoulli(key: Any, multipliers: Any) -> Any:
    def step(W: Any, inputs: Any) -> tuple[Any, None]:
        i, x, y, multiplier = inputs
        p = W[i] * x
        return W.at[i].add(multiplier * GAMMA * x * jnp.where(p > 0, y - p, y * LEAK)), None

    (for_index, for_sign, for_noise), shape = jax.random.split(key, 3), multipliers.shape
    index = jax.random.choice(for_index, D, shape, p=SPECTRUM)
    sign = jax.random.rademacher(for_sign, shape) * 1.0
    noise = NOISE_STD * jax.random.normal(for_noise, shape)
    Y = jnp.maximum(sign * jnp.asarray(W_STAR)[index], 0) + noise
    return jax.lax.scan(step, jnp.tile(W0[:, None], (1, LANES)), (index, sign, Y, multipliers))[0].T
