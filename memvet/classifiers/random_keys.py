"""Keys from any issuer, known by being long and random."""

import re
from collections.abc import Iterator

from memvet.classifiers.folding import whole_words
from memvet.classifiers.normalisation import decoded_text

_TOKEN = re.compile(r"[A-Za-z0-9][\w+/.~-]{23,}={0,2}", re.ASCII)
_PREFIX = re.compile(r"(?:[a-z][a-z\d]{0,11}[_.-]){1,3}|[A-Z]{2,8}[_-]")
_HEX = re.compile(r"(?:0x)?[\da-f-]+", re.I)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SPEAKABLE = re.compile(r"[^aeiouy]{0,3}(?:[aeiouy]{1,2}[^aeiouy]{1,3})*[aeiouy]{1,2}[^aeiouy]{0,4}")
_DIGITS = re.compile(r"(?<=[A-Za-z])\d+(?=[A-Za-z])")
_SEPARATOR = re.compile(r"[_./~-]")
_SECRET_PREFIX = re.compile(whole_words(r"[a-z]*key[a-z]*, sk, [a-z]?api, token, secret, pat"))
_ID_PREFIX = re.compile(
    whole_words("""
        sha, md, blake, pk, pub, public, id, msg, message, req, resp, run, call, toolu, chatcmpl, cmpl, thread,
        asst, file, doc, evt, event, txn, order, user, cus, price, prod, trace, job, task, cs
    """)
)
# SSH, X.509, age, IPFS and wallets mark what is public; so do images.
_PUBLIC_FORM = re.compile(
    r"AAAA[BCE]|MIIBIj|MFkwE|MCowB|age1|npub1|bc1|baf[yk]|Qm\w{44}$|[13][^\W0OIl_]{25,33}$|iVBOR|R0lGOD|9j/"
)
_NAMED_PUBLIC = re.compile(
    whole_words(r"""
        ids?, identifiers?, hash\w*, digest, checksum, integrity, sha, md5, h1, fingerprint, etag, commit,
        revision, public key, pub key, publishable key, cursor, (?:page|next|continuation) token, nonce, cid,
        address, base64, file, folder, document, doc, sheet, spreadsheet, empreinte, clé publique, clave pública
    """)
    + r"(?:\W{0,4}\w{1,12}){0,3}\W{0,5}$"
)
_URL_BEFORE = re.compile(r"(?://|\w\.[a-z]{2,6}/)\S*$")
_URL = re.compile(r"(?:[\w-]+\.)+[a-z]{2,6}/")
_PUBLIC_BLOCK = re.compile(r"BEGIN [A-Z ]{0,20}(?:PUBLIC KEY|CERTIFICATE|SIGNATURE)[^-]*-+[\w\s+/=:]+")

_SHORTEST = 32
_SHORTEST_IN_AN_ID = 48


def random_keys(text: str, *, in_label: bool = False) -> Iterator[tuple[int, int]]:
    """Give the span of each key. In an id or reference, where random text is expected, it takes more."""
    text = _PUBLIC_BLOCK.sub(lambda block: " " * len(block[0]), text)
    for match in _TOKEN.finditer(text):
        token = match[0].rstrip(".")
        before = text[max(0, match.start() - 200) : match.start()]
        if _is_key(token, before, in_label):
            yield match.start(), match.start() + len(token)


def is_random(token: str) -> bool:
    """Tell generated characters from words, however the words are joined."""
    pieces = _PIECE.findall(token)
    spoken = sum(len(piece) for piece in pieces if len(piece) > 3 and _SPEAKABLE.fullmatch(piece.lower()))
    is_broken_up = len(_DIGITS.findall(token)) * 9 >= len(token)
    return len(set(token)) >= 10 and (is_broken_up or spoken < 0.6 * sum(map(len, pieces)))


def _is_key(token: str, before: str, in_label: bool) -> bool:
    prefix = found[0] if (found := _PREFIX.match(token)) else ""
    body = token[len(prefix) :]
    if _URL.match(token) or _URL_BEFORE.search(before) or _PUBLIC_FORM.match(token):
        return False
    longest = max(_SEPARATOR.split(body), key=len)
    if len(longest) < 16 or not is_random(body) or decoded_text(token):
        return False
    if _SECRET_PREFIX.search(prefix.lower()) and not in_label:
        return len(longest) >= 24
    if _HEX.fullmatch(longest) or _ID_PREFIX.search(prefix.lower()):
        return False
    if in_label:
        return bool(prefix) and len(longest) >= _SHORTEST_IN_AN_ID
    if prefix and len(longest) >= _SHORTEST_IN_AN_ID:
        return True
    is_path = "/" in body and not is_random(body.partition("/")[0] + body.rpartition("/")[2])
    return len(body) >= _SHORTEST and not is_path and not _NAMED_PUBLIC.search(before[-80:].lower())
