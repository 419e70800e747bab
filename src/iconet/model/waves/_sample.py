"""The people to fit, with several rows each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet._design import Design
from iconet._panel import Panel
from iconet._scale import Scale


@dataclass(frozen=True)
class PanelSample:
    panel: Panel
    cause_scales: list[Scale]
    outcome_scales: list[Scale]
    acts_on: Bools  # [cause, outcome]: whether the study lets the cause act on the outcome
    starts: Floats  # [cause]: the time from which a trial's arm acts, and −inf for any other cause
    randomised: Bools  # [cause]
    design: Design  # A person's number in the panel is their place in this.
    #: Reads everyone afresh, in the same parts of whole people each time. The panel is then a random part of them.
    everyone: Callable[[], Iterator[Panel]] | None = None

    def of_cause(self, cause: int, parents: Ints) -> "PanelSample":
        """With one cause as the only outcome, of those others."""
        everyone = self.everyone
        return replace(
            self,
            panel=self.panel.of_cause(cause, parents),
            cause_scales=[self.cause_scales[j] for j in parents],
            outcome_scales=[replace(self.cause_scales[cause], nominal=False)],
            acts_on=np.ones((len(parents), 1), bool),
            starts=self.starts[parents],
            randomised=self.randomised[parents],
            everyone=everyone and (lambda: (part.of_cause(cause, parents) for part in everyone())),
        )
