from contextlib import contextmanager

import jax
import numpy as np
import pytest

import iconet

pytestmark = pytest.mark.skipif(jax.default_backend() != "gpu", reason="JAX sees no GPU")


@contextmanager
def on_the_cpu():
    """In every thread, which `jax.default_device` is not."""
    jax.config.update("jax_default_device", jax.devices("cpu")[0])
    try:
        yield
    finally:
        jax.config.update("jax_default_device", None)


def changes(model, people):
    answers = model.what_if(people.drop_nulls(), set={"sleep": 0})
    return (answers["change"].to_numpy().reshape(-1, 3) / answers["observed"].to_numpy().reshape(-1, 3).std(0)).ravel()


def test_a_saved_model_answers_alike_on_the_cpu(model, people, tmp_path):
    model.save(tmp_path / "m.iconet")
    with on_the_cpu():
        on_cpu = changes(iconet.load(tmp_path / "m.iconet"), people)
    assert np.abs(changes(model, people) - on_cpu).mean() < 1e-4


def test_a_fit_comes_out_alike_on_the_cpu(model, people, fit_again):
    """Training magnifies the last digits, so the two agree only as two seeds would."""
    with on_the_cpu():
        on_cpu = changes(fit_again(model.fitted.method_name), people)
    assert np.abs(changes(model, people) - on_cpu).mean() < np.abs(on_cpu).mean() / 5
