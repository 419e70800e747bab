"""Scoring a survey, with a tally of who was scored and how well each scale's items agree."""

from dataclasses import dataclass

import msgspec
import polars as pl

from iconet._errors import InputError
from iconet._notes import Notes
from iconet.reading import Survey
from iconet.study._advice import codes_of
from iconet.study._contradictions import check_coding
from iconet.study._instruments import find_scales
from iconet.study._measure import Measure
from iconet.study._reshape import arranged
from iconet.study._resolve import measures
from iconet.study._rows import ids, kept
from iconet.study._spec import Entry, Study


class Tally(msgspec.Struct, frozen=True):
    """People by how their score came about."""

    complete: int
    prorated: int
    unscored: int


@dataclass(frozen=True)
class Scored:
    codes: list[pl.Series]  # of the measure's items, and then its others
    scores: pl.Series
    gaps: pl.Series

    @property
    def prorated(self) -> pl.Series:
        return self.scores.is_not_null() & (self.gaps > 0)

    @property
    def tally(self) -> Tally:
        prorated, unscored = int(self.prorated.sum()), self.scores.null_count()
        return Tally(len(self.scores) - prorated - unscored, prorated, unscored)


class Scorer:
    """Scores measures on one survey, and reads an item that several share only once."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self._codes: dict[bytes, pl.Series] = {}

    def __call__(self, measure: Measure) -> Scored:
        codes = []
        for item in measure.items + measure.others:
            if (key := msgspec.msgpack.encode(item)) not in self._codes:
                self._codes[key] = codes_of(measure, item, self.survey)
            codes.append(self._codes[key])
        codes = measure.implied(codes)
        return Scored(codes, *measure.score(codes))


@dataclass(frozen=True)
class Scores:
    table: pl.DataFrame  # id, each scale and its band, note
    summary: pl.DataFrame  # scale, items, complete, prorated, unscored, mean, alpha
    notes: tuple[str, ...]


def read_entries(survey: Survey, study: Study, names: list[str]) -> dict[str, tuple[Measure, Scored]]:
    """How these entries are read, and what the people who pass the study's filter have on each."""
    scorer = Scorer(survey := kept(arranged(survey, study), study))
    return {name: (measure, scorer(measure)) for name, measure in measures(study, survey, names).items()}


def score_all(survey: Survey, study: Study) -> Scores:
    """Every outcome and scale of the study, and every cause that is made of items."""
    study, headings = _each_scale(study)
    names = [name for name, entry in study.entries.items() if entry.items or name not in study.causes]
    if not names:
        raise InputError("The study has nothing to score. Add an outcome or a scale, or run `iconet init`.")
    survey = kept(arranged(survey, study), study)
    scorer, notes, columns, summary, flags = Scorer(survey), Notes((survey.size,)), [], [], dict[str, pl.Series]()
    for name, measure in measures(study, survey, names, headings).items():
        scored = scorer(measure)
        check_coding(measure, study.entries[name], scored.codes, survey)
        columns += [scored.scores, *([measure.bands_of(scored.scores.to_numpy())] if measure.bands else [])]
        notes.add(scored.prorated.to_numpy(), f"{name} prorated")
        notes.add(scored.scores.is_null().to_numpy(), f"{name} not scored: too few answers")
        flags |= self_harm_items(measure, scored)
        summary.append(
            {
                "scale": name,
                "items": len(measure.items),
                **msgspec.structs.asdict(scored.tally),
                "mean": scored.scores.mean(),
                "alpha": _alpha(measure, scored),
            }
        )
    for column, raised in flags.items():
        notes.add(raised.fill_null(False).to_numpy(), f"self-harm item {column} raised")
    if flags:
        columns.append(any_raised(flags))
    times = [survey.column(name) for name in study.time_columns]
    columns = [ids(survey, study.id or survey.id), *times, *columns, notes.series()]
    if len(names := [column.name for column in columns]) > len(set(names)):
        raise InputError(f"The scores have a column {max(names, key=names.count)!r} of their own. Rename that scale.")
    return Scores(pl.DataFrame(columns), pl.DataFrame(summary, infer_schema_length=None), survey.notes)


def self_harm_items(measure: Measure, scored: Scored) -> dict[str, pl.Series]:
    """For each such item, who answered it above its lowest level."""
    pairs = zip(measure.items + measure.others, scored.codes, strict=True)
    return {item.column: codes > (item.range[0] if item.range else 0) for item, codes in pairs if item.self_harm}


def any_raised(flags: dict[str, pl.Series]) -> pl.Series:
    """Unknown, and never a reassuring no, where an item was not answered."""
    return pl.DataFrame(flags).select(pl.any_horizontal(pl.all()).alias("self_harm")).to_series()


def _each_scale(study: Study) -> tuple[Study, dict[str, str]]:
    """Under [scales], an instrument with no `scale` stands for all of its scales. Its total keeps the entry's name.

    Also returns the heading under which the study defines each.
    """
    scales, headings = dict[str, Entry](), dict[str, str]()
    for name, entry in study.scales.items():
        try:
            several = list(find_scales(entry.instrument)) if entry.instrument and not entry.scale else []
        except InputError as error:
            raise InputError(f"Under {study.heading(name)}: {error}") from error
        each = {
            f"{name}_{scale}".removesuffix("_total"): msgspec.structs.replace(entry, scale=scale) for scale in several
        }
        scales |= (
            {key: e for key, e in each.items() if key == name or key not in study.entries}
            if len(each) > 1
            else {name: entry}
        )
        headings |= dict.fromkeys(each.keys() - study.entries.keys(), study.heading(name))
    return msgspec.structs.replace(study, scales=scales), headings


def _alpha(measure: Measure, scored: Scored) -> float | None:
    """Cronbach's alpha, among the people who answered every item."""
    size = len(measure.items)
    if size < 2 or scored.tally.complete < 3 or not measure.is_sum:
        return None
    keyed = measure.keyed(scored.codes).lazy()
    complete = keyed.filter(pl.lit(scored.gaps == 0)) if scored.gaps.max() else keyed
    *own, total = complete.select(pl.all().var(), pl.sum_horizontal(pl.all()).var().alias("\0")).collect().row(0)
    return size / (size - 1) * (1 - sum(own) / total) if total else None
