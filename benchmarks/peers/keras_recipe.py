"""The paper's recipe (sections 4.2.3 and 5) in Keras.

Three things help it beyond the paper: all epochs run as one call, the sigmoid starts at the mean score so that it does
not die on a floor, and its change is added to the observed score, which cancels its error of reconstruction.
"""

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from peers import Answer

BASE_EPOCHS, EPOCHS, BATCH = 250, 500, 128


def fit(x: np.ndarray, y: np.ndarray, seed: int, share_of_epochs: float = 1.0, one_call: bool = True) -> Answer:
    """Without `one_call`, it is trained by a plain `model.fit`, as the paper's was."""
    keras.utils.set_random_seed(seed)
    x_mean, x_sd, y_low, y_span = x.mean(0), x.std(0), y.min(0), np.ptp(y, axis=0)

    def causes(x: np.ndarray) -> np.ndarray:
        return ((x - x_mean) / x_sd).astype("float32")

    def scores(y: np.ndarray) -> np.ndarray:
        return ((y - y_low) / y_span).astype("float32")

    def train(model: keras.Model, inputs: object, target: np.ndarray, epochs: int) -> keras.Model:
        if not one_call:
            model.compile(keras.optimizers.Adam(0.001), "mae")
            model.fit(inputs, target, BATCH, round(epochs * share_of_epochs), verbose=0)
            return model
        rows = tf.data.Dataset.range(len(target)).shuffle(len(target), seed).batch(BATCH).repeat()
        batches = rows.map(lambda batch: keras.tree.map_structure(lambda a: tf.gather(a, batch), (inputs, target)))
        steps = -(-len(target) // BATCH) * round(epochs * share_of_epochs)
        model.compile(keras.optimizers.Adam(0.001), "mae", steps_per_execution=steps)
        model.fit(batches.prefetch(8), steps_per_epoch=steps, shuffle=False, verbose=0)
        return model

    bases = [train(_base(), causes(x), score[:, None], BASE_EPOCHS) for score in scores(y).T]

    def evidence(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        residuals = scores(y) - np.hstack([np.asarray(base(causes(x))) for base in bases])
        return np.hstack([causes(x), scores(y), residuals])

    network = train(_iconet(x.shape[1], scores(y).mean(0)), (evidence(x, y), causes(x)), scores(y), EPOCHS)

    def answer(x: np.ndarray, y: np.ndarray, changed: np.ndarray) -> np.ndarray:
        seen = evidence(x, y)
        return y + (network([seen, causes(changed)]) - network([seen, causes(x)])).numpy() * y_span

    return answer


def _base() -> keras.Model:
    return keras.Sequential([*(layers.Dense(50, "tanh") for _ in range(5)), layers.Dense(1)])


def _iconet(causes: int, mean_scores: np.ndarray) -> keras.Model:
    evidence, changed = keras.Input((causes + 2 * len(mean_scores),)), keras.Input((causes,))
    hidden = evidence
    for width in (40, 20, 5):
        hidden = layers.Dense(width, "relu")(hidden)
    hidden = layers.Concatenate()([layers.Dense(1)(hidden), changed])
    for width in (100, 500, 500, 250, 50):
        hidden = layers.Dense(width, "relu")(hidden)
    start = np.log(mean_scores / (1 - mean_scores))
    output = layers.Dense(len(start), "sigmoid", bias_initializer=lambda shape, dtype=None: start.astype("float32"))
    return keras.Model([evidence, changed], output(hidden))
