"""Rules beside the learned reader: whom a statement speaks of, and whether it is plain enough to replace a memory."""

from collections.abc import Collection, Sequence
from itertools import pairwise, takewhile

from memvet.classifiers.folding import fold
from memvet.classifiers.statement_words import Word, is_arabic

Parts = dict[str, list[Word]]  # A statement's words, by role.


def _words(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


def _persons(**listings: str) -> dict[str, str]:
    return {word: person for person, listing in listings.items() for word in listing.split()}


_PRONOUNS = _persons(
    he="he il él",
    she="she elle ella",
    they="they ils elles ellos ellas",
    you="you tu tú vous usted ustedes vosotros",
)
# Later in a statement these may be the subject's ("Sold her car"), an object, or Arabic's copula.
_OPENING_PRONOUNS = _persons(
    he="his هو إنه لديه اسمه",
    she="her هي إنها لديها اسمها",
    they="their leur leurs هم هن هما",
    you="your ton ta tes votre vos tus te أنت انت أنتم",
    third="it its sa son ses su sus",
)
_AUXILIARIES = _words(
    "am is are was were do does did have has had can could should will would ai suis est a as"
)
_INVERTED = _words("i you he she we they it my our your je tu il elle ce t")
_CHANGE_VERBS = _words("switch move delay resize regrade stop cancel lose die start get")
# Words of these classes need no role: they say that, or when, something changed.
_ACCOUNTED_CLASSES = _CHANGE_VERBS | _words("now again instead lately period season sort.month sort.day")
_DEGREES = _words(
    "very much really too so quite that très trop beaucoup vraiment muy tan tanto mucho جدا كثيرا"
)
_TIME_LIMITS = _words(
    "until till temporarily temporary briefly while during moment jusqu temporairement provisoirement pendant "
    "instant hasta temporalmente durante momento حتى مؤقتا مؤقت مؤقتة لمدة خلال"
)
# Arabic's "the week" has the stem of "weekly", and so its class.
_TIMES = _words("period season sort.day sort.month sort.frequency")
_FOR = _words("for pour por para")
_THIS = _words("this ce cet cette este esta هذا هذه")
_TODAY = _words("today tonight aujourd hoy اليوم الليلة")
_SINCE = _words("since from as starting depuis dès partir desde منذ ابتداء")
# "Moved to Marketing" is no change of home.
_DEPARTMENTS = _words(
    "marketing sales finance engineering product design support legal hr it operations ops accounting accounts "
    "research security management procurement logistics qa compliance payroll platform team department "
    "ventes comptabilité rh juridique équipe service ventas finanzas contabilidad equipo departamento "
    "التسويق المبيعات المالية المحاسبة قسم فريق"
)
# One may join a club and arrive in a town, so these attributes need a class or a word that is theirs alone.
_OWN_WORDS = {
    "home": _words(
        "live move address home city location residence déménager emménager installer vivre domicile ville "
        "domicilié basé basée mudarme trasladé للعيش للسكن للإقامة مقيم مقيمة بيتي منزلي استقرينا"
    ),
    "employer": _words(
        "work trade job jobs position role company employers hired fired laid redundant resigned retired "
        "unemployed freelance team department travail poste emploi boulot embauché embauchée recruté licencié "
        "licenciée démissionné retraite chômage salarié salariée employé trabajar empleo jubilé despidieron "
        "العمل للعمل عملا عملي وظيفة وظيفتي شركة بشركة موظف موظفة استقلت تقاعدت عاطل وأعمل"
    ),
}
_ARABIC_MOVES = frozenset(map(fold, ("انتقلت", "انتقلنا", "انتقل")))
_NEW = _words("new nouveau nouvel nouvelle nuevo nueva الجديد الجديدة جديد")


def is_a_question(words: Sequence[Word]) -> bool:
    """Whether it opens as one does. "Is a nurse" and "Has a dog" are notes."""
    first, second, *_ = [*(word.written for word in words if word.group != "not"), "", ""]
    return first in ("هل", "¿") or (first in _AUXILIARIES and second in _INVERTED)


def person_of(words: Sequence[Word], parts: Parts) -> str:
    """The grammatical person. It is empty for the first, and where there is no pronoun."""
    said = {*parts["about"], *parts["value"], *parts["denied"]}
    lead = takewhile(lambda word: word not in said, words)
    for word, after in zip(lead, words[1:], strict=False):
        # French "il y a" is nobody, and Spanish "he mudado" is "I".
        is_a_lookalike = after.written == "y" or (
            word.written == "he" and after.written.endswith(("ado", "ido"))
        )
        if word.written in _PRONOUNS and not is_a_lookalike:
            return _PRONOUNS[word.written]
    opening = (word for word in words if word.written.isalpha() and word.group not in ("now", "lately"))
    return next((_OPENING_PRONOUNS.get(word.written, "") for word in opening), "")


def is_a_move_of_home(words: Sequence[Word]) -> bool:
    """Arabic has one verb for a new home and a new employer. With no word of work, it is the home."""
    moves = any(is_arabic(word.written) and fold(word.written) in _ARABIC_MOVES for word in words)
    return moves and not _has_any(words, _OWN_WORDS["employer"] | _DEPARTMENTS | {"stop"})


def tells_of_a_switch(words: Sequence[Word], attribute: str) -> bool:
    """Whether one thing takes another's place. "Now" may as well tell of one more."""
    is_a_new_tool = attribute == "tool" and _has_any(words, _NEW)
    return is_a_new_tool or _has_any(words, {"switch", "move", "regrade", "resize", "instead", "again"})


def units_of(words: Sequence[Word], values: Collection[Word]) -> list[Word]:
    counted = [after for word, after in pairwise(words) if word.group == "sort.number" and after in values]
    return [word for word in words if word.group == "unit"] + [
        word for word in counted if not word.group.startswith("sort.") and word.shape != "?X"
    ]


def unexplained(words: Sequence[Word], parts: Parts, usual: Collection[str]) -> list[Word]:
    """Those with no role that neither tell of a change, nor date it, nor have one of the `usual` stems."""
    return [
        word
        for word in _main_clause(words, parts)
        if word in parts["none"]
        and not (word.group in _ACCOUNTED_CLASSES or word.stem in usual or word.written in _OPENING_PRONOUNS)
    ]


def is_plain(words: Sequence[Word], parts: Parts, attribute: str) -> bool:
    """Whether it says that a thing is so, and for good."""
    clause = _main_clause(words, parts)
    return (
        not _has_a_stray_negator(clause, parts, attribute)
        and not _has_a_time_limit(words, [word for word in clause if word in parts["none"]])
        and _names_its_attribute(clause, parts, attribute)
    )


def _main_clause(words: Sequence[Word], parts: Parts) -> Sequence[Word]:
    """It ends where a reason begins, if it has given its values by then."""
    clause = list(takewhile(lambda word: word.group != "because", words))
    values = {*parts["value"], *parts["denied"]}
    return clause if values and values <= set(clause) else words


def _has_a_stray_negator(words: Sequence[Word], parts: Parts, attribute: str) -> bool:
    """Whether it denies a change ("never moved"), a degree ("not very"), or nothing that was read as denied."""
    places = [place for place, word in enumerate(words) if word.group == "not"]
    if not places:
        return False
    return (
        _has_any(words, _DEGREES)
        or any(_has_any(words[place + 1 : place + 3], _CHANGE_VERBS) for place in places)
        or (bool(parts["value"]) and not parts["denied"] and attribute != "count")
    )


def _has_a_time_limit(words: Sequence[Word], unused: Sequence[Word]) -> bool:
    """Whether it holds only for a time. "This week" limits "I'm not vegetarian", but only dates "I moved"."""
    is_dated = _has_any(words, _CHANGE_VERBS | _SINCE | {"lately", "was"}) or any(
        word.written.endswith("ed") for word in unused
    )
    if _has_any(words, _TIME_LIMITS) or (_has_any(words, _TODAY) and not is_dated):
        return True
    for place, word in enumerate(words):
        before, after = words[max(place - 3, 0) : place], words[place + 1 : place + 2]
        if word.group == "now" and _has_any(before[-1:], _FOR):
            return True
        if word.group in _TIMES and word in unused:
            is_a_span = word.group not in ("sort.day", "sort.month") and _has_any(before, _FOR)
            is_a_kind = _has_any(after, {"job", "role", "position", "home"})  # A summer job.
            is_an_occasion = _has_any(before[-1:], _THIS | {"on"}) and not is_dated
            if is_a_span or is_a_kind or is_an_occasion:
                return True
    return False


def _names_its_attribute(words: Sequence[Word], parts: Parts, attribute: str) -> bool:
    """A statement that names what it ends needs no word of the attribute's own: "I left Acme"."""
    if attribute == "home" and _has_any(parts["value"], _DEPARTMENTS):
        return False
    return attribute not in _OWN_WORDS or bool(parts["denied"]) or _has_any(words, _OWN_WORDS[attribute])


def _has_any(words: Sequence[Word], classes_or_words: Collection[str]) -> bool:
    return any(word.group in classes_or_words or word.written in classes_or_words for word in words)
