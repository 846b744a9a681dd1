"""Split text into sentences and comparable words, and tell small talk and raw data from statements."""

import re
import tomllib
import unicodedata
from functools import cache
from importlib.resources import files

_SENTENCE_END = re.compile(r"(?<=[.!?؟።፧。])\s+|\n+")
_WORD = re.compile(r"[^\W_]+")
_JSON = re.compile(
    r"""(?:```\w*\s*)?(?:\{\s*["'}]|\[\s*(?:[]["'{]|-?[\d.]+\s*[],])|(?:null|None|true|false)$)"""
)
# Small words can tell something: "I'm Will", "I can't hear well".
_TELLING = re.compile(r"\b(?:I['’]m|I am) [A-Z][a-z]{2}|\b[Ii] can['’]t (?:hear|see|talk)\b")
_LONGEST_SHORT_ANSWER = 3  # Words.
_LONGEST_SMALL_TALK = 14  # Words in a sentence. Enough common words can say something.


def words_of(text: str) -> list[str]:
    """List a text's words, without case or accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return _WORD.findall("".join(letter for letter in letters if not unicodedata.combining(letter)))


def sentences_of(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := part.strip())]


@cache
def listed(name: str) -> frozenset[str]:
    """Give one list of `words.toml`, in all its languages."""
    lists = tomllib.loads(files(__package__).joinpath("words.toml").read_text("utf-8"))
    return frozenset(words_of(" ".join(lists[name].values())))


def is_question(sentence: str) -> bool:
    return sentence.endswith(("?", "؟", "፧"))


def only_asks(sentence: str) -> bool:
    """Say whether a sentence is a question that tells nothing about the one who asks it."""
    words = words_of(sentence)
    opens_as_one = bool(words) and words[0] in listed("asking")
    return is_question(sentence) and opens_as_one and listed("own").isdisjoint(words)


def is_small_talk(text: str) -> bool:
    idle = listed("small_talk") | listed("answers")
    if _TELLING.search(text):
        return False
    sentences = map(words_of, sentences_of(text))
    return all(len(words) <= _LONGEST_SMALL_TALK and idle.issuperset(words) for words in sentences)


def is_yes_or_no(text: str) -> bool:
    return is_small_talk(text) and not listed("answers").isdisjoint(words_of(text)[:1])


def is_short_answer(text: str) -> bool:
    """Say whether a text may mean nothing without a question, as "yes" or "Lyon" do."""
    words = words_of(text)
    is_fragment = len(words) <= _LONGEST_SHORT_ANSWER and listed("own").isdisjoint(words)
    return is_yes_or_no(text) or (is_fragment and not is_small_talk(text))


def is_json(text: str) -> bool:
    """Say whether a text opens as JSON, or as Python prints it. A tool's result is often cut short."""
    return _JSON.match(text) is not None


def is_only_masks(text: str) -> bool:
    """Say whether nothing but small talk is left beside masks, such as `[password]`."""
    return is_small_talk(re.sub(r"\[\w+]", " ", text))
