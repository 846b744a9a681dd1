"""One spelling for each character, so that accents, scripts and disguises hide nothing."""

import re
import unicodedata
from functools import lru_cache

_TAG_BLOCK = 0xE0000  # Invisible copies of ASCII, which a language model still reads.
_BLANK_LETTERS = "\u0640\u115f\u1160\u3164\uffa0\u2800"


def _pairs(variants: str, plain: str) -> dict[str, str]:
    return dict(zip(variants, plain, strict=True))


def _ethiopic_row(variant: str, plain: str) -> dict[str, str]:
    return {chr(ord(variant) + vowel): chr(ord(plain) + vowel) for vowel in range(7)}


_PLAIN = {
    **_pairs("аеорсухіјѕԁһԛԝӏкмтпгв", "aeopcyxijsdhqwlkmtnrb"),
    **_pairs("АВЕКМНОРСТУХІЈЅԚԜ", "ABEKMHOPCTYXIJSQW"),
    **_pairs("αεικνορτυχωϳ", "aeikvoptuxwj"),
    **_pairs("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "ABEZHIKMNOPTYX"),
    **_pairs("ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ", "abcdefghijklmnoprstuvwyz"),
    **_pairs("ıɑɡøłđօսո", "iagoldoun"),
    # Hausa and Wolof letters, which phone keyboards lack.
    **_pairs("ɓɗƙƴƁƊƘƳŋŊ", "bdkyBDKYnN"),
    **_pairs("ىةٱکی", "يهاكي"),
    # Amharic spells these sounds either way.
    **_ethiopic_row("ሐ", "ሀ"),
    **_ethiopic_row("ኀ", "ሀ"),
    **_ethiopic_row("ሠ", "ሰ"),
    **_ethiopic_row("ዐ", "አ"),
    **_ethiopic_row("ፀ", "ጸ"),
    **_pairs("‘’ʼ“”„«»‐‑‒–—−", '\'\'\'"""""------'),
    **_pairs("،؛؟٫۔。፡።፣፤፥፦፧", ",;?... .,;::?"),
    **_pairs("\u2028\u2029\x85", "\n\n\n"),
    "œ": "oe",
    "Œ": "OE",
    "æ": "ae",
    "Æ": "AE",
}


@lru_cache(maxsize=8192)
def fold_character(character: str) -> str:
    """Give a character's plain spelling, which may be empty or several characters long."""
    if 0x20 <= ord(character) - _TAG_BLOCK < 0x7F:
        return chr(ord(character) - _TAG_BLOCK)
    return "".join(_fold_part(part) for part in unicodedata.normalize("NFKD", character))


def _fold_part(part: str) -> str:
    if part in _PLAIN:
        return _PLAIN[part]
    if part.isspace():
        return "\n" if part in "\n\r" else " "
    if unicodedata.category(part) in {"Mn", "Me", "Cf", "Cc", "Cs"} or part in _BLANK_LETTERS:
        return ""
    digit = unicodedata.digit(part, None)
    return part if digit is None else str(digit)


def fold(text: str) -> str:
    """Fold every character. Case is kept, and lower-casing the result keeps its length."""
    return "".join(map(fold_character, text))


def any_of(listing: str) -> str:
    """Turn comma-separated expressions, in their usual spelling, into one that matches folded text.

    A space stands for one separator or none, so `api key` also matches `api_key` and `apikey`.
    The result holds no space, so it can stand inside another listing.
    """
    entries = re.split(r",\s+", listing.strip().rstrip(","))
    return "(?:" + "|".join(fold(entry).replace(" ", r"[\x20_.-]?") for entry in entries) + ")"


def whole_words(listing: str) -> str:
    """Like `any_of`, but never inside a Latin word. Arabic and Amharic words may carry affixes."""
    return rf"(?<![a-z]){any_of(listing)}(?![a-z])"


def word_set(listing: str) -> frozenset[str]:
    """Fold words that are separated by white space."""
    return frozenset(fold(listing).lower().split())
