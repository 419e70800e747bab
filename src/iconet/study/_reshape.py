"""From the layouts in which waves are exported to one row for each person and time."""

from dataclasses import replace

import polars as pl

from iconet._errors import InputError, count
from iconet.reading import RedcapColumns, Survey, find_id
from iconet.study._rows import passing, repeats
from iconet.study._spec import Study
from iconet.study._wide import lengthened

_named = pl.selectors.by_name


def arranged(survey: Survey, study: Study, fitted_id: str | None = None) -> Survey:
    """With `time`, the survey also knows its id. One that is arranged already stays as it is.

    `fitted_id` is a model's id column, which new people may lack.
    """
    redcap = RedcapColumns.of(survey.columns)
    if not (study.time or study.keep or redcap.instance):
        return survey
    id = fitted_id or study.id or find_id(survey, {*map(survey.lookup, study.columns())})
    if study.wide and not survey.lookup(study.time_columns[0]):
        if not id or (fitted_id and not survey.lookup(id)):  # Each wide row is a person.
            id = id or "row"
            survey = replace(survey, rows=survey.table.with_columns(survey.row_ids.alias(id)))
        survey = lengthened(survey, study.wide, study.time_columns[0], study.columns())
    if redcap.instance and id and survey.lookup(id):
        survey = _with_forms_together(survey, study, survey.find(id), redcap)
    if not study.time:
        return _with_other_waves_traits(survey, study, survey.find(id)) if id and survey.lookup(id) else survey
    if not id:
        raise InputError(f"`time` needs an `id`: the column of {survey.source} that tells people apart.")
    if fitted_id and not (survey.lookup(id) and survey.lookup(study.time_columns[0])):
        return survey
    survey = _without_timeless_rows(replace(survey, id=id), study, survey.find(id))
    filters = filter(None, map(survey.lookup, study.keep.keys() - {*study.time_columns}))
    return _carried(survey, survey.find(id), [name for name in filters if survey.rows.get_column(name).has_nulls()])


def _scored_columns(survey: Survey, study: Study) -> list[str]:
    """Those of the outcomes and scales, whose answers belong to their own row and are never carried to another."""
    entries = (study.outcomes | study.scales).items()
    return sorted(
        {*filter(None, (survey.lookup(c) for name, own in entries for c in own.items or [own.column or name]))}
    )


def _filled(table: pl.DataFrame, donors: pl.DataFrame, keys: list[str], but: list[str]) -> pl.DataFrame:
    """With each gap filled from the donors that have the same keys."""
    once = donors.group_by(keys).agg(pl.all().drop_nulls().first())
    theirs = table.select(_named(keys)).join(once, on=keys, how="left", maintain_order="left")
    return pl.DataFrame(
        [own if own.name in but else own.zip_with(own.is_not_null(), theirs[own.name]) for own in table]
    )


def _with_forms_together(survey: Survey, study: Study, id: str, redcap: RedcapColumns) -> Survey:
    """REDCap gives each instance of a repeating form a row, beside one for all the other forms of that event."""
    used = sorted({*filter(None, map(survey.lookup, study.answer_columns()))})
    if not used or not redcap.instance:
        return survey
    table, keys, scored = survey.table, [id, *filter(None, [redcap.event])], _scored_columns(survey, study)
    form = _named(redcap.form) if redcap.form else pl.lit(0)
    repeat = table.select(_named(redcap.instance).is_not_null()).to_series()
    if redcap.form in map(survey.lookup, study.keep):  # The study picks its forms itself.
        wanted, again = repeat, repeat & False
    else:
        wanted = repeat & table.select(pl.any_horizontal(_named(used).is_not_null()).any().over(form)).to_series()
        instance = pl.struct(_named(*keys, redcap.instance))
        table = _filled(table, table.filter(wanted), [*keys, redcap.instance], [])
        again = wanted & ~table.select(pl.when(wanted).then(instance).is_first_distinct()).to_series()
    table = _filled(table, table.filter(~repeat), keys, scored)
    is_scored = pl.any_horizontal(False, _named(scored).is_not_null())
    spent = ~repeat & table.select(pl.lit(wanted).any().over(keys) & ~is_scored).to_series()
    if redcap.instance in map(survey.lookup, study.time_columns):  # What is scored outside the form comes before it.
        table = table.with_columns(
            pl.when(is_scored).then(_named(redcap.instance).fill_null(0)).otherwise(_named(redcap.instance))
        )
    if not (gone := spent | again | (repeat & ~wanted)).any():
        return replace(survey, rows=table)
    note = (
        f"Put REDCap's forms together: {count(int(gone.sum()), 'row', 'rows')} went into the repeats of the same "
        "record and event, or held nothing that the study uses."
    )
    return replace(survey, rows=table, notes=(*survey.notes, note)).only(~gone)


def _without_timeless_rows(survey: Survey, study: Study, id: str) -> Survey:
    """A row with no time and no outcome holds what was asked once. Its answers go to the person's other rows."""
    times = [survey.find(name) for name in study.time_columns]
    if not survey.rows.get_column(times[0]).has_nulls():
        return survey
    table, bare = survey.table, pl.all_horizontal(_named(times[0], *_scored_columns(survey, study)).is_null())
    spare = table.select(bare & _named(id).is_not_null() & (~bare).any().over(id)).to_series()
    if not spare.any():
        return survey
    note = f"Carried {count(int(spare.sum()), 'row', 'rows')} with no {times[0]!r} to those people's other rows."
    return replace(survey, rows=_filled(table, table.filter(spare), [id], times), notes=(*survey.notes, note)).only(
        ~spare
    )


def _with_other_waves_traits(survey: Survey, study: Study, id: str) -> Survey:
    """Where `keep` picks one wave, a cause that was asked only in another is taken from there."""
    if not study.keep or repeats(survey.ids(id)).is_empty():
        return survey
    passes = passing(survey, study)
    causes = {*filter(None, map(survey.lookup, study.answer_columns()))} - {*_scored_columns(survey, study)}
    return _carried(survey, id, [name for name in causes if not survey.rows.get_column(name).filter(passes).count()])


def _carried(survey: Survey, id: str, names: list[str]) -> Survey:
    """With each of these columns that nobody answered twice, such as consent or age at entry, in all their rows."""
    people = survey.rows.get_column(id)
    once = [name for name in names if repeats(people.filter(survey.rows.get_column(name).is_not_null())).is_empty()]
    if not once:
        return survey
    others = [name for name in survey.columns if name not in once]
    return replace(survey, rows=_filled(survey.table, survey.table.select(_named(id, *once)), [id], others))
