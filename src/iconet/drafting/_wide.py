"""Finding the marks by which a wide file's columns name their wave, as in phq9_t1 and phq9_t2."""

import re
from collections import Counter
from collections.abc import Collection

from iconet.study import in_time_order, wide_columns

_NUMBERED = r"(?:t|w|tp|time|wave|visit|v|session|round|wk|week|mo|month|day|year|yr|fu|followup)[_. ]?\d{1,3}"
_ELAPSED = r"\d{1,3}[_ ]?(?:m|mo|mos|months?|w|wks?|weeks?|d|days?|y|yrs?|years?)"
_BASELINE = r"pre|pretest|baseline|base|bl"
_MARK = re.compile(
    rf"(?i)(?:^|(?<=[_. -])|(?<=\d)(?=t\d+$)|(?-i:(?<=[a-z])(?=T\d+$)))"
    rf"(?:{_NUMBERED}|{_ELAPSED}|{_BASELINE}|mid|post|posttest|fu|follow[_ -]?up)(?=$|[_. -])"
)
MOST_WAVES = 8  # Of a single question. More, as in stai_t1 to stai_t20, are rather a scale's items.


def find_wide(columns: Collection[str]) -> dict[str, float | str]:
    """The study's `wide`, earliest first, or nothing if the columns show no waves."""
    marks: dict[str, str] = {}
    for column in columns:
        if found := list(_MARK.finditer(column)):
            before, after = column[: found[-1].start()], column[found[-1].end() :]
            lead = re.sub(r"^.*?([_. -]?)$", r"*\1", before) if before else ""
            if before or after:
                marks[f"{lead}{found[-1][0]}{after[:1]}{'*' * bool(after)}".casefold()] = found[-1][0].casefold()
    marks["*"] = "baseline"
    asked = [{*own} for own in wide_columns(columns, marks).values() if len({marks[each] for each in own}) > 1]
    # A question's bare name is its first wave only if most questions have one.
    if 2 * sum("*" in own for own in asked) <= len(asked):
        asked = [rest for own in asked if len(rest := own - {"*"}) > 1]
    used = Counter(pattern for own in asked for pattern in own)
    waves = list(dict.fromkeys(marks[pattern] for pattern in marks if pattern in used))
    if len(waves) < 2 or (len(asked) == 1 and len(waves) > MOST_WAVES):
        return {}
    times = _times(waves)
    return {
        pattern: time for wave, time in times.items() for pattern in marks if pattern in used and marks[pattern] == wave
    }


def _times(waves: list[str]) -> dict[str, float | str]:
    """Their numbers where those count one thing, with a baseline at 0. Otherwise their words."""
    later = [wave for wave in waves if not re.fullmatch(_BASELINE, wave)]
    numbers = {wave: float(found[0]) for wave in later if (found := re.search(r"\d+", wave))}
    numbers |= {wave: 0.0 for wave in waves if wave not in later}
    if len({*numbers.values()}) == len(waves) and len({re.sub(r"[\d_. ]", "", wave) for wave in later}) == 1:
        return dict(sorted(numbers.items(), key=lambda pair: pair[1]))
    first = sorted(waves, key=lambda wave: wave in later)
    return {wave: wave for wave in in_time_order(waves) or first}
