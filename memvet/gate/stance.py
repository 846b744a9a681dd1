"""Likely contradictions between short statements, from their words alone.

Two kinds are found: a statement and its denial, and two answers where only one can hold (a home town, a
favourite colour). Each statement has a topic, so that its rivals are found by look-up and not by search.
"""

import re
import unicodedata
from typing import NamedTuple

from memvet.gate import stance_words as lexicon

_LONGEST = 300
_WORD = re.compile(r"\d+(?:[.,:]\d+)*|[^\W_]+")
_MARKS = re.compile("[\u0300-\u036f\u064b-\u0652]")
_CLAUSE_END = re.compile(r"[,;:.!](?:\s|$)|[(—]")
_YORUBA_NOT = re.compile("\\b[Kk]o\u0300(?!\\w)")
_SPELT_NOT = re.compile(
    r"\b(?:can['’]t|won['’]t|cannot|gave up|ba (?:ya|ta|na|sa))\b|n['’]t\b|(?<!is )(?<!m )\bused to\b"
    r"|\b(?:a|ai) (?:arrete|cesse) d[e'’]",
    re.IGNORECASE,
)
_FRENCH_NOT = re.compile(
    r"\bn(?:e |['’])((?:[\w'’]+ ){1,2}?)(?:pas|plus|jamais|aucune?)\b|\bpas\b", re.IGNORECASE
)
# These neither affirm nor deny.
_UNDECIDED = re.compile(r"\bnot +(?:always|only|just|sure|toujours|seulement)\b", re.IGNORECASE)
# The verbs whose answer is a name, and the nouns of which one has one.
_ONE_ANSWER = re.compile(
    r"\b(?:(?P<home>(?:lives?|living|resides?|based) in|(?:moved|relocated) to"
    r"|(?:habite|vit|vis|reside|(?:a|ai) demenage)(?: +(?:not|maintenant|desormais))?(?: +(?:a|au|en))?)"
    r"|(?P<employer>work(?:s|ing)? (?:at|for)|employed (?:at|by)|travaille(?: +(?:not|maintenant))? +chez)"
    r"|(?P<birth>born (?:in|on)|nee? (?:a|en|le))|(?P<spouse>married to|mariee? (?:a|avec))"
    r"|(?P<boss>reports to)|(?P<called>[sm]['’]appelle)"
    r"|(?P<noun>(?:(?:favou?rite|preferred) (?:\w+ )?\w+|\w+ preferee?|name|birthday|address|email|zone|timezone"
    r"|manager|language|deadline|currency|employer|status|title|airport|nom|prenom|anniversaire|adresse"
    r"|responsable|langue|devise|statut)) +(?:is|est))\b",
    re.IGNORECASE,
)
_QUANTITY = re.compile(
    r"\b(?:is|are|est|has|have|ai|a|am|costs|coute)(?: +(?:not|now|at|on|de|le))* +[$€£]?(?=\d)"
)
# Most statements match none of these patterns. Each is tried only when a word that it needs is there.
_DENIAL_CUES = lexicon.words("t n ne pas not cannot gave ba used arrete cesse")
_ANSWER_CUES = lexicon.words(
    "is est live lives living reside resides based moved relocated habite vit vis demenage work works working "
    "employed travaille born ne nee married marie mariee reports appelle"
)
_QUANTITY_CUES = lexicon.words("is are est has have ai a am costs coute")
_SAY_NOTHING = lexicon.FILLERS | lexicon.DENIALS


class Stance(NamedTuple):
    about: str
    denied: bool
    words: frozenset[str]  # What narrows it.
    answer: frozenset[str] = frozenset()
    sole: bool = True  # Whether it rules out another answer. "Likes tea" does not; "Prefers tea" does.

    @property
    def topic(self) -> str:
        return self.about if self.answer else f"{self.about} {self.denied}"

    @property
    def rival_topic(self) -> str:
        return self.about if self.answer else f"{self.about} {not self.denied}"


def stance_of(text: str | None) -> Stance | None:
    if not text or len(text) > _LONGEST or "?" in text:
        return None
    clause, words = _main_clause(text)
    stems, denied = _stems(words)
    if not stems:
        return None
    found = None if _ANSWER_CUES.isdisjoint(words) else _one_answer(clause, denied)
    if not (found or _QUANTITY_CUES.isdisjoint(words)) and any(stem[0].isdigit() for stem in stems):
        found = _quantity(clause, denied)
    return found or _choice(stems, denied) or _plain(stems, denied)


def contradicts(one: Stance, other: Stance) -> bool:
    if one.rival_topic != other.topic:
        return False
    if one.denied != other.denied:
        # "No coffee" denies "coffee every morning", but "no coffee with milk" does not deny "coffee".
        denial, claim = (one, other) if one.denied else (other, one)
        return denial.words <= claim.words and denial.answer <= claim.answer
    differ = not (one.answer <= other.answer or other.answer <= one.answer)
    return differ and one.sole and other.sole and not one.denied and one.words == other.words


def _main_clause(text: str) -> tuple[str, list[str]]:
    """Without accents, and with each denial as one word. Beside its words, it keeps the capitals of names."""
    if not text.isascii():
        text = _MARKS.sub("", _YORUBA_NOT.sub("not", unicodedata.normalize("NFD", text)))
    for clause in _CLAUSE_END.split(" ".join(text.split())):
        words = _WORD.findall(clause.casefold())
        if not words or words[0] in lexicon.OPENERS or _SAY_NOTHING.issuperset(words):
            continue
        if not lexicon.JOINTS.isdisjoint(words):
            joints = (one for one in _WORD.finditer(clause) if one[0].casefold() in lexicon.JOINTS)
            clause = clause[: next((joint.start() for joint in joints if joint.start()), None)]
            words = _WORD.findall(clause.casefold())
        if not _DENIAL_CUES.isdisjoint(words):
            clause = _FRENCH_NOT.sub(r"\1not", _SPELT_NOT.sub(" not ", clause))
            words = [] if _UNDECIDED.search(clause) else _WORD.findall(clause.casefold())
        return clause, words
    return "", []


def _stems(words: list[str]) -> tuple[list[str], bool]:
    """Those that carry meaning, and whether they are denied. Two denials cancel out."""
    stems, denied = [], False
    for word in words:
        if word not in lexicon.FILLERS:
            stem, denies = lexicon.sense(word)
            denied ^= denies
            if stem:
                stems.append(stem)
    return stems, denied


def _read(part: str) -> list[str]:
    return _stems(_WORD.findall(part.casefold()))[0]


def _one_answer(clause: str, denied: bool) -> Stance | None:
    if not (found := _ONE_ANSWER.search(clause)):
        return None
    rest = clause[found.end() :]
    said = _read(rest)
    if found["noun"]:
        about, answer = _read(found["noun"]), said
    else:
        # "Lives in a flat" and "works at night" answer other questions than "in Lyon" and "at Acme".
        names = [word for word in _WORD.findall(rest)[:4] if word[0].isupper() or word[0].isdigit()]
        answer = [stem for stem in _read(" ".join(names)) if stem not in lexicon.OCCASIONS]
        about = [found.lastgroup or "", "when" if any(name[0].isdigit() for name in names) else ""]
    if not answer:
        return None
    whose = _read(clause[: found.start()])
    occasion = lexicon.OCCASIONS.intersection(said).difference(answer)
    return Stance(" ".join([*whose, *about]), denied, occasion, frozenset(answer))


def _quantity(clause: str, denied: bool) -> Stance | None:
    """As in "is 34 years old", "has two children" and "the budget is 500 euros"."""
    counted = " ".join([lexicon.NUMBERS.get(word, word) for word in clause.casefold().split()])
    if not (found := _QUANTITY.search(counted)):
        return None
    whose, said = _read(counted[: found.start()]), _read(counted[found.end() :])
    numbers = frozenset(stem for stem in said if stem[0].isdigit())
    unit = [stem for stem in said if stem not in numbers]
    return Stance(" ".join([*whose, "#", *unit[:1]]), denied, frozenset(unit), numbers)


def _choice(stems: list[str], denied: bool) -> Stance | None:
    if lexicon.LIKES.isdisjoint(stems) or lexicon.CHOICE_OF.keys().isdisjoint(stems):
        return None
    verb = next(place for place, stem in enumerate(stems) if stem in lexicon.LIKES)
    whose, rest, sole = stems[:verb], stems[verb + 1 :], stems[verb] in lexicon.PREFERS
    # "Prefers flying in the morning" picks a time of day, but "likes running in the morning" is about running.
    named = [stem for stem in rest if stem not in lexicon.NAME_A_CHOICE]
    if option := next((stem for stem in (named if sole else named[:1]) if stem in lexicon.CHOICE_OF), None):
        choice = lexicon.CHOICE_OF[option]
        words = frozenset(rest) - lexicon.CHOICE_WORDS[choice] - lexicon.RATHER_THAN
        return Stance(" ".join([*whose, "prefer", choice]), denied, words, frozenset([option]), sole)
    return None


def _plain(stems: list[str], denied: bool) -> Stance:
    stems = [lexicon.LIKE if stem in lexicon.LIKES else stem for stem in stems]
    return Stance(" ".join(stems[:2]), denied, frozenset(stems))
