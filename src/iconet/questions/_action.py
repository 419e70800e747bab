"""Action: applying a change to the causes, and letting it flow along the study's edges."""

from dataclasses import dataclass, field

from iconet._arrays import Floats, Ints
from iconet._panel import History
from iconet.fitting import Fitted
from iconet.model import Causes, Child, Scenarios
from iconet.questions._change import Change
from iconet.questions._levers import Plans


@dataclass(frozen=True)
class Edges:
    """Some rows' causes. The own noise of each cause downstream is abduced when a change first reaches it."""

    fitted: Fitted
    before: Floats  # [row, cause]
    without_draws: "Edges | None" = None  # These same rows, if this adds parameter draws to them.
    _noises: dict[int, tuple[Scenarios, Floats]] = field(default_factory=dict)
    history: History | None = None  # of these rows, with waves

    def after(self, change: Change | Plans) -> Causes:
        after = Causes(change.apply(self.before), {})
        for child in change.followers(self.fitted.children):
            j = child.position
            # The child starts from its own answer. A cap on it then applies to where it would have gone.
            parents = Causes(after.sure.copy(), after.drawn)
            parents.sure[:, j] = self.before[:, j]
            followed = child.follow(*self._noise(child), parents, self.fitted.codebook.causes[j].scale)
            after.drawn[j] = change.of_cause(j, followed)
        return after

    def distance(self, after: Causes, cause: int) -> Floats:
        """How far a cause has moved, [row, scenario or 1]."""
        return after.drawn.get(cause, after.sure[:, [cause]]) - self.before[:, [cause]]

    def with_parameter_draws(self) -> "Edges":
        return Edges(self.fitted, self.before, self)

    def take(self, rows: Ints) -> "Edges":
        """Every noise is abduced first, so that taking rows again and again repeats nothing."""
        noises = {child.position: self._noise(child) for child in self.fitted.children}
        taken = {j: (noise.take(rows), factual[rows]) for j, (noise, factual) in noises.items()}
        return Edges(self.fitted, self.before[rows], None, taken)

    def _noise(self, child: Child) -> tuple[Scenarios, Floats]:
        """With the answers that it gives back."""
        if child.position not in self._noises:
            if self.without_draws is None:
                noise, factual = child.abduce(self.before, self.history)
            else:
                noise, factual = self.without_draws._noise(child)
                noise = child.estimator.with_parameter_draws(noise, self.before[:, child.parents])
            self._noises[child.position] = noise, factual
        return self._noises[child.position]
