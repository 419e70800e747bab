"""Words that surveys use for ordered answers, and for no answer."""

import re
from collections.abc import Iterable, Mapping
from functools import cache

from iconet._words import as_number, fold
from iconet.study._amounts import in_steps
from iconet.study._instruments import instruments

MOST_STRAYS, STRAY_SHARE = 5, 0.05  # More odd words than this, or more people, and they are answers of their own.
# Lowest first; "|" parts the spellings of one answer.
_ORDERED = [
    "No|N|False|Unchecked|Nein / Yes|Y|True|Checked|Ja",
    "No / Maybe|Perhaps|Possibly|Somewhat|Sometimes|Partly|Partially|Unsure|Undecided / Yes",
    "Never / Sometimes / Often",
    "Never / Sometimes / Often / Always",
    "Never / Rarely|Seldom / Sometimes|Occasionally / Often|Frequently|Very frequently",
    "Never / Rarely|Seldom / Sometimes|Occasionally / Often|Frequently|Usually|Most of the time"
    " / Always|Almost always|Very often|Very frequently",
    "Never / Very rarely|Almost never / Rarely / Occasionally|Sometimes / Frequently|Often"
    " / Very frequently|Very often|Almost always / Always",
    "Strongly disagree / Disagree / Agree / Strongly agree",
    "Strongly disagree / Disagree|Somewhat disagree / Neither agree nor disagree|Neutral|Undecided"
    " / Agree|Somewhat agree / Strongly agree",
    "Strongly disagree / Disagree / Somewhat disagree|Slightly disagree / Neither agree nor disagree|Neutral"
    " / Somewhat agree|Slightly agree / Agree / Strongly agree",
    "Not at all / Slightly|A little / Moderately|Somewhat / Very|Very much|Quite a bit|A lot / Extremely",
    "Not at all important / Slightly important / Moderately important / Very important / Extremely important",
    "Very dissatisfied / Dissatisfied / Neutral / Satisfied / Very satisfied",
    "Very poor|Very bad / Poor|Bad / Fair|Average / Good / Very good",
    "Very poor|Very bad / Fairly poor|Fairly bad|Poor|Bad / Neither good nor bad|Neither good nor poor"
    " / Fairly good|Good / Very good",
    "Definitely not|Definitely no / Probably not|Probably no / Might or might not|Maybe|Unsure"
    " / Probably|Probably yes / Definitely|Definitely yes",
    "Very unlikely|Extremely unlikely / Unlikely|Somewhat unlikely / Neither likely nor unlikely|Neutral"
    " / Likely|Somewhat likely / Very likely|Extremely likely",
    "Much worse / Worse|Somewhat worse|A little worse / The same|About the same|Same|No change"
    " / Better|Somewhat better|A little better / Much better",
    "Not difficult at all / Somewhat difficult / Very difficult / Extremely difficult",
    "Poor / Fair / Good / Very good / Excellent",
    "Low / Medium|Moderate / High",
    "Very low / Low / Medium|Moderate / High / Very high",
]
_NO_ANSWER = re.compile(
    r"i?(would|'d)?(prefer|rather|choose)not.*|i?(don't|donot|dont)know.*|refus(ed|al)|declined?(toanswer)?|missing"
    r"|no(answer|response)|not(applicable|answered|asked|reported|sure)|n/?a|skipped|unknown(/notreported)?|dk"
    r"|unk|nask|keineangabe|weissnicht"
)
# "1 - Never", "0 = Not at all", "(2) Often", "3 Always"; and "Several days (1)".
_NUMBERED = re.compile(r"\(?(?P<number>-?\d+)(?:\s*[-–—=:.)]+\s*|\s+)(?P<word>[^\W\d].*)", re.DOTALL)
_NUMBERED_AFTER = re.compile(r"(?P<word>.*?\S)\s*[(\[](?P<number>[-+]?\d+)[)\]]", re.DOTALL)


def is_no_answer(text: str) -> bool:
    return bool(_NO_ANSWER.fullmatch(fold(split_number(text)[1])))


def split_number(text: str) -> tuple[float | None, str]:
    """The number that an author put beside an answer's words, and the words.

    >>> split_number("1 - Never"), split_number("Several days (1)"), split_number("1-2 days")
    ((1.0, 'Never'), (1.0, 'Several days'), (None, '1-2 days'))
    """
    match = _NUMBERED.fullmatch(text.strip()) or _NUMBERED_AFTER.fullmatch(text.strip())
    return (float(match["number"]), match["word"]) if match else (None, text)


def look_up(text: str, words: dict[str, float]) -> float | None:
    """The code of these words, with or without a number beside them. A wording that ends in "…" is a beginning."""
    for form in map(fold, (text, split_number(text)[1])):
        for word, code in words.items():
            if form.startswith(fold(word[:-1])) if word.endswith("…") else form == fold(word):
                return code
    return None


def order_in(given: Mapping[str, int], keep_holes: bool = False) -> dict[str, float] | None:
    """Codes for a column's words, from how often each answer was given, if their order is plain.

    A few strays, such as typing errors, get no code. They are then reported, and do not make the column nominal.
    """
    words = sorted(
        (text for text in given if as_number(text) is None and not is_no_answer(text)), key=given.__getitem__
    )
    numbers = [text for text in given if as_number(text) is not None]
    if numbers and words and (bands := in_steps([*numbers, *words])):
        return bands
    if numbers and any(split_number(text)[0] is None for text in words):
        return None  # Beside bare numbers, the words' codes depend on where the author began to count.
    for strays in range(MOST_STRAYS + 1):
        if strays and (
            len(words) - strays < 3 or sum(map(given.__getitem__, words[:strays])) > STRAY_SHARE * sum(given.values())
        ):
            break
        if order := ordered(words[strays:], keep_holes):
            return order
    return None


def ordered(texts: Iterable[str], keep_holes: bool = False) -> dict[str, float] | None:
    """Codes for answers whose order is plain: from the numbers beside them, a well-known scale, or their amounts.

    Unless `keep_holes`, the answers of a well-known scale that are not among these take up no step.

    >>> ordered(["Always", "never", "Sometimes"]), ordered(["7+ hours", "5-6 hours"])
    ({'never': 0.0, 'Sometimes': 1.0, 'Always': 2.0}, {'5-6 hours': 0.0, '7+ hours': 1.0})
    """
    texts = sorted(texts)
    if len(texts) > 100:  # Free text.
        return None
    bands = in_steps(texts) if all(as_number(text) is None for text in texts) else None
    numbers = {text: number for text in texts if (number := split_number(text)[0]) is not None}
    distinct = len({fold(split_number(text)[1]) for text in texts})
    if (
        not bands
        and len(numbers) == len(texts)
        and len({*numbers.values()}) == len({*map(fold, texts)}) == distinct > 1
    ):
        # Without a mark after it, a number may be an amount, as in "1 bus" and "5 trains"; codes run on.
        marked = not any(re.match(r"\s*-?\d+\s+\w", text) for text in texts)
        if marked or max(numbers.values()) - min(numbers.values()) <= distinct > 2:
            return dict(sorted(numbers.items(), key=lambda pair: pair[1]))
    for scale in _known_scales():
        if not texts or look_up(texts[0], scale) is None:
            continue
        codes = {text: code for text in texts if (code := look_up(text, scale)) is not None}
        if len(codes) == len(texts) and len(used := sorted({*codes.values()})) == distinct > 1:
            return {
                text: code if keep_holes else used[0] + used.index(code)
                for text, code in sorted(codes.items(), key=lambda pair: pair[1])
            }
    return bands


@cache
def _known_scales() -> list[dict[str, float]]:
    """The shortest first. Those of single items come last, since some run from often to seldom."""
    keys = [key for scales in instruments().values() for key in scales.values()]
    common = [*(tuple(line.split(" / ")) for line in _ORDERED), *(each for key in keys for each in key.answers)]
    scales = [*sorted(common, key=len), *(own.answers for key in keys for own in key.own_answers)]
    return [
        {word: float(step) for step, spellings in enumerate(scale) for word in spellings.split("|")}
        for scale in dict.fromkeys(scales)
    ]
