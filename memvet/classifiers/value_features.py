"""Describe a proposal by its shape and by the words round it. Its own characters are masked."""

import re
from collections.abc import Iterator
from itertools import combinations

from memvet.classifiers.context import FILLERS, OTHER_SUBJECTS, Reading
from memvet.classifiers.cues import IDENTIFIER_LABELS, SECRET_LABELS, VALUE, Word
from memvet.classifiers.keys import is_random
from memvet.classifiers.proposals import WORDED, Proposal

_FAMILIES = {
    **dict.fromkeys(SECRET_LABELS, "SECRET"),
    **dict.fromkeys(IDENTIFIER_LABELS, "IDENTITY"),
    **dict.fromkeys(OTHER_SUBJECTS, "OTHER"),
    **dict.fromkeys(("lock", "login", "open", "enter", "device", "code", "token", "ask"), "ACCESS"),
    **dict.fromkeys(("pay", "bank", "account"), "MONEY"),
}
_TRAITS = [
    (name, re.compile(form))
    for name, form in {
        "year": r"(?:1[0-9]|20)\d\d(?: ?[-/] ?\d{2,4})?$",
        "round": r"[1-9][\d .]*[05]00$|\d\d00$",
        "zero": r"0",
        "clock": r"(?:[01]\d|2[0-3])[0134][05]$",
        "epoch": r"1[5-9]\d{8}(?:\d{3})?$",
        "phone": r"0[1-9](?:[ .-]?\d){8,9}$|\d{3}[ .-]\d{3}[ .-]\d{4}$|[37]\d \d{3} \d\d \d\d$",
        "keyed": r"[#*]\d+$|\d+[#*]$|\d\d?(?:[ -]\d\d?){2,}$",
        "version": r"[vV]?\d+(?:\.\d+)+",
        "measure": r"[\d.,]+-?[A-Za-z]{1,6}(?:-[a-z]+)?$",
        "hex": r"(?:0x)?[\da-f-]{7,}$",
        "path": r"[~.]?/|.*\.(?:[a-z]{2,4})(?:/|$)|.*/.*/",
        "program": r"[A-Za-z_.]+(?:[(\[].*)?$",
        "constant": r"[A-Z\d]+(?:_[A-Z\d]+)+$",
        "slug": r"[a-z\d]+(?:[-_][a-z\d]+)+$",
        "symbol": r".+[!@#$%^&*]",
        "syllable": r".*[A-Za-z][a-z]{3}",
        "chosen": r"(?=.*[a-z]{3})(?=.*\d).+[!@#$%^&*]",
        "numbered": r"[A-Za-z]{4,}[-_.]?\d{2,5}[a-z]?$",
        "joined": r".*[a-z]{3}[-_.\d]*[A-Z][a-z]{2}.*\d|.*[a-z]{3}\d+[A-Za-z][a-z]{2}",
        "leet": r".*[A-Za-z][01345][a-z]{2}",
        "assignment": r".*\w[=:]\w",
    }.items()
]
_CLASSES = [
    (re.compile(form), sign) for form, sign in (("[A-Z]+", "A"), (r"[^\W\dA-Z_]+", "a"), (r"\d+", "9"))
]
_INFLECTED = re.compile(r"[a-z]{3,9}(?:ed|ing|ly|[ai]ble|less|ous|ful|tion|ment|ee|ad[ao])")
_ABBREVIATIONS = frozenset({"mr", "mrs", "ms", "dr", "st", "no", "nr", "num", "acc", "acct"})
_SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 32)
_DISTANCES = (0, 1, 2, 4, 7, 12)
# One word of many must count for less than a cue or a neighbour.
_STRAY_WORD = 0.4


def features(reading: Reading, proposal: Proposal) -> dict[str, float]:
    """Name each feature twice: for proposals of this shape, and for all."""
    context = reading.around(proposal.start, proposal.end)
    traits = list(_traits(reading, proposal))
    sides = {"<": list(_in_sentences(context.before, 1)), ">": list(_in_sentences(context.after, -1))}
    names = [*traits, *_neighbours("<", context.before), *_neighbours(">", context.after)]
    nearest: dict[str, str] = {}
    for side, words in sides.items():
        cues = [(n, away, word.concept) for n, (away, word) in enumerate(words) if _is_cue(word)]
        for rank, (distance, away, concept) in enumerate(cues):
            for name in (concept, _FAMILIES.get(concept, concept)):
                names += [f"{side}{away}:{name}", f"~{min(away, 1)}:{name}"]
                names += [f"{side}{away}#{rank}:{name}"] * (rank < 2)
                names += [f"{side}{away}@{_bucket(distance, _DISTANCES)}:{name}"] * (rank == 0)
        # What the span is said to be: the nearest cue that is about secrets, or about something else.
        subjects = [(n, f"{away}{_FAMILIES[concept]}") for n, away, concept in cues if concept in _FAMILIES]
        subjects.sort(key=lambda subject: side == "<" and _is_aside(words, subject[0]))
        nearest[side] = subjects[0][1] if subjects else "none"
    present = sorted(
        {word.concept for words in sides.values() for away, word in words if not away and _is_cue(word)}
    )
    access = min(3, sum(_FAMILIES.get(concept) in ("ACCESS", "SECRET") for concept in present))
    edges = [_class_of(words[0]) if words else "" for words in context]
    names += [f"counts {word.text[-1] == 's'}" for word in context.after[:1] if _class_of(word) == "word"]
    names += map("&".join, combinations(present, 2))
    names += [
        f"access{access}",
        f"named:{context.naming}",
        f"{nearest}",
        f"{edges}",
        f"{edges}{nearest['<']}",
    ]
    names += [f"{side}{nearest[side]}{edge}" for side in sides for edge in enumerate(edges)]
    names += [f"{trait}|{cue}" for trait in traits for cue in (nearest["<"], context.naming, access)]
    names += [f"{trait}|{edges}{nearest}" for trait in traits if trait.startswith("remark")]
    names += [f"{trait}|{edges[0]}{nearest['<']}" for trait in traits]
    strays = (word.text[:5] for words in sides.values() for away, word in words if not away)
    weighted = dict.fromkeys(strays, _STRAY_WORD) | dict.fromkeys(names, 1.0)
    return weighted | {f"{proposal.shape}|{name}": weight for name, weight in weighted.items()}


def _traits(reading: Reading, proposal: Proposal) -> Iterator[str]:
    start, end, shape = proposal
    value, touching = (
        reading.text[start:end],
        reading.text[start - 1 : start] + "_" + reading.text[end : end + 1],
    )
    yield f"is {shape}"
    yield f"touches {touching.replace(' ', '').strip('.,')}" if touching.isascii() else "touches script"
    yield f"keyed {bool(reading.keys)} whole {len(value) == len(reading.text.strip())}"
    outline = value
    for form, sign in _CLASSES:
        outline = form.sub(sign, outline)
    yield f"outline {outline[:6]}"
    if shape in WORDED:
        words = reading.inside(start, end)
        yield f"words {_bucket(len(words), _SIZES)}"
        yield f"known {round(4 * sum(bool(word.concept) for word in words) / max(1, len(words)))}"
        yield from (f"holds {word.concept}" for word in words if word.concept)
        yield from (f"opens {_class_of(word)}" for word in words[:1])
        yield from (f"ends {value[-size:]}" for size in (2, 3) if shape == "word")
        yield from (f"first {word.text}" for word in words[:1])
        is_remark = any(word.concept == "remark" or _INFLECTED.fullmatch(word.text) for word in words[:2])
        yield f"remark {is_remark or (words and words[0].concept in ('of', 'topic', 'change'))}"
        yield f"starts {value[:2] if shape == 'word' else ''}"
        yield from (f"first ends {word.text[-2:]}" for word in words[:1] if shape != "word")
    else:
        yield f"size {_bucket(len(value), _SIZES)}"
        yield f"digits {_bucket(sum(map(str.isdigit, value)), (0, *_SIZES))}"
        yield from (name for name, form in _TRAITS if form.match(value[:80]))
        yield from ["random"] * (len(value) >= 12 and is_random(value))


def _neighbours(side: str, words: list[Word]) -> Iterator[str]:
    for describe in (lambda word: word.text, _class_of):
        nearest = [*map(describe, words[:3]), "", "", ""]
        yield from (f"{side}{nearest[:length]}" for length in (1, 2, 3))
        yield f"{side}_{nearest[1]}"


def _in_sentences(words: list[Word], step: int) -> Iterator[tuple[int, Word]]:
    """Give each word with how many sentences away it is, up to two. `step` leads to the word before it."""
    away = 0
    for index, word in enumerate(words):
        previous = words[index + step] if 0 <= index + step < len(words) else None
        if word.text in ".!?\n" and not (
            previous and (previous.text in _ABBREVIATIONS or previous.text in ":.\n")
        ):
            away += 1
        elif away <= 2:
            yield away, word


def _is_aside(before: list[tuple[int, Word]], index: int) -> bool:
    """Tell the ticket in "the passport on the ticket is …", which is not what the value is."""
    concepts = [word.concept for _, word in before]
    return "link" in concepts[:index] and "of" in concepts[index + 1 : index + 4]


def _is_cue(word: Word) -> bool:
    return bool(word.concept) and word.concept not in FILLERS


def _class_of(word: Word) -> str:
    is_plain = word.text[0].isalpha() and word.text != VALUE
    return (
        word.text if word.concept in ("common", "of") else word.concept or ("word" if is_plain else word.text)
    )


def _bucket(size: int, bounds: tuple[int, ...]) -> int:
    return max((bound for bound in bounds if bound <= size), default=0)
