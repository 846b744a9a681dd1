"""Secrets that need no cue: keys by their format or shape, private keys, connection strings, wallet words."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from inspect import isabstract

from memvet.classifiers.context import Reading
from memvet.classifiers.normalisation import decoded_text
from memvet.classifiers.wallet_words import wallet_phrases
from memvet.schemas.finding import Finding

# detect-secrets' plugins that know a key by its prefix. Only their expressions are used: they verify nothing.
_ISSUERS = """
    aws azure_storage_key discord github_token gitlab_token jwt mailchimp openai pypi_token sendgrid slack
    square_oauth stripe telegram_token twilio
"""
# Formats that detect-secrets lacks, or knows at one length only.
_PREFIXED = re.compile(
    r"(?<![A-Za-z0-9])(?:sk-|[sr]k_(?:live|test|prod)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-"
    r"|xapp-|AIza|ya29\.|GOCSPX-|hf_|npm_|gsk_|dop_v1_|shp(?:at|ss)_|hvs\.|FLWSECK[_-]|AKIA|wave_\w\w_prod_)"
    r"(?=[\w-]*(?:\d|[A-Z]{2}))[\w-]{12,}"
)
_LONG_TOKEN = re.compile(r"[\w+/=.:~-]{16,}", re.ASCII)
_KEY_LIKE = re.compile(r"\d|[A-Z]{2}")
_WINDOW = 400

_PREFIX = re.compile(r"(?:[a-z][a-z\d]{0,11}[_.-]){1,3}|[A-Z]{2,8}[_-]")
_SECRET_PREFIX = re.compile(r"key|api|token|secret|(?<![a-z])(?:sk|pat)(?![a-z])")
# The prefixes of object ids, digests and publishable keys.
_ID_PREFIX = re.compile(
    r"(?<![a-z])(?:sha|md|blake|pk|pub|public|id|msg|message|req|resp|run|call|toolu|(?:chat)?cmpl|thread|asst"
    r"|file|doc|evt|event|txn|order|user|cus|price|prod|trace|job|task|cs|ch|pi|sub|acct)(?![a-z])"
)
# SSH, X.509, age, IPFS and wallets mark what is public; so do digests, images and URLs.
_PUBLIC = re.compile(
    r"BEGIN [A-Z ]{0,20}(?:PUBLIC KEY|CERTIFICATE|SIGNATURE)[^-]{0,20}-+[\w\s+/=:]+"
    r"|(?<![\w+/.-])(?:AAAA[BCE]|MIIBIj|MFkwE|MCowB|age1|npub1|bc1|baf[yk]|iVBOR|R0lGOD|/9j/|h1:|(?i:sha\d{1,3})[:-]"
    r"|(?=(?:Qm\w{44}|[13][^\W0OIl_]{25,33})\b))[\w+/]{24,}=*"
    r"|(?:\b[a-z]{2,12}://|(?<![\w.-])(?:[\w-]{1,63}\.){1,5}[a-z]{2,6}/)[^\s?#@]*+(?!@)",
    re.ASCII,
)
_RUN = re.compile(r"[A-Za-z0-9][\w+/.~-]{22,}[\w+/~-]={0,2}", re.ASCII)
_HEX = re.compile(r"(?:0x)?[\da-f]+", re.IGNORECASE)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SPEAKABLE = re.compile(r"[^aeiouy]{0,3}(?:[aeiouy]{1,2}[^aeiouy]{1,3})*[aeiouy]{1,2}[^aeiouy]{0,4}")
_INNER_DIGITS = re.compile(r"(?<=[A-Za-z])\d+(?=[A-Za-z])")
_SHORTEST_KEY = 32
_SHORTEST_KEY_IN_AN_ID = 48

_HINT = re.compile(r"PRIVATE KEY|AKIA|://| -|jdbc:|net user |(?i:uth|; ?(?:password|pwd)=|[?&]\S*sig)")
_FORMS = [
    (label, re.compile(form))
    for label, form in (
        (
            "private_key",
            r"(?s)(?P<value>-{0,5}BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY.*?"
            r"(?:END [A-Z0-9 ]{0,20}KEY(?: BLOCK)?-*|\Z))",
        ),
        (
            "password",
            r"://(?!user(?:name)?:pass(?:word)?@)[^\s:/@]{0,100}:(?![\[<$*{]|\d+/|(?:YOUR_|DB_)?PASS(?:WORD)?@|[a-z_]+_(?:key|password)@)"
            r"(?P<value>\S{1,200})@[\w\[]",
        ),
        ("password", r"(?i); ?(?:password|pwd)=(?![\[<$*{%])(?P<value>[^;\n]{3,100});"),
        # AWS's secret key has no prefix. It is known by the key id before it.
        ("key", r"AKIA[A-Z\d]{16}(?s:.{1,60}?)(?<![\w/+])(?P<value>[A-Za-z\d/+]{40})(?![\w/+])"),
        ("password", r"\bcurl\b[^\n]{0,200}? (?:-u|--user) ?[\"']?[^\s:]{1,60}:(?!\[)(?P<value>[^\s\"']+)"),
        ("password", r"\b(?:mysql\w{0,5}\b[^\n]{0,100}? -p|sshpass -p ?)(?!\[)(?P<value>\S{3,})"),
        ("password", r"\bredis-cli\b[^\n]{0,100}? -a (?![\[$])(?P<value>\S{3,})"),
        (
            "password",
            r"\b(?:(?:docker|az) login|mongo(?:sh|dump)?|sqlcmd|7z|(?:un)?zip(?= -P))\b"
            r"[^\n]{0,100}? -[pP] ?(?![\[$])(?P<value>\S{4,})",
        ),
        ("password", r"\bjdbc:oracle:\w{1,8}:\w{1,40}/(?!\[)(?P<value>\S{1,100})@"),
        ("password", r"\bnet user \S{1,40} (?![\[/*])(?P<value>\S{4,}) /"),
        (
            "password",
            r"[aA]uth(?:=|\w{0,10})\([\"'][^\s\"']{1,60}[\"'], ?[\"'](?!\[)(?P<value>[^\"'\n]{3,100})",
        ),
        (
            "key",
            r"(?://hooks\.[\w.]{1,60}|/webhooks)/(?:\w{1,20}/){2,3}(?=\w{0,60}[A-Z])(?P<value>[\w-]{16,})",
        ),
        ("key", r"(?i)authorization\W{1,4}(?:basic|token|digest) (?P<value>[\w+/=.-]{8,})"),
        ("key", r"(?i)[?&](?:sig|signature|x-amz-signature|auth)=(?P<value>[\w+/=.-]{16,})"),
    )
]


def secrets_by_form(reading: Reading, *, is_id: bool = False) -> Iterator[Finding]:
    """In an id or a reference, where random text is expected, a key of unknown make must be longer."""
    text = reading.text
    spans = [("recovery_phrase", span) for span in wallet_phrases(text.lower())]
    if _LONG_TOKEN.search(text):
        spans += [("key", span) for span in (*_issued_keys(text), *_random_keys(reading, is_id))]
    if _HINT.search(text):
        spans += [(label, match.span("value")) for label, form in _FORMS for match in form.finditer(text)]
    for label, (start, end) in spans:
        yield Finding(kind="secret", label=label, detector="forms", start=start, end=end, score=1)


def without_public(text: str) -> str:
    """Blank out public keys, digests and the paths of URLs."""
    return _PUBLIC.sub(lambda public: " " * len(public[0]), text)


def has_id_prefix(token: str) -> bool:
    prefix = found[0].lower() if (found := _PREFIX.match(token)) else ""
    return bool(_ID_PREFIX.search(prefix)) and not _SECRET_PREFIX.search(prefix) and is_random(token)


def is_random(token: str) -> bool:
    """Tell generated characters from words, however the words are joined."""
    pieces = _PIECE.findall(token)
    spoken = sum(
        len(piece) for piece in pieces if 3 < len(piece) < 20 and _SPEAKABLE.fullmatch(piece.lower())
    )
    is_broken_up = len(_INNER_DIGITS.findall(token)) * 9 >= len(token)
    return len(set(token)) >= 10 and (is_broken_up or spoken < 0.6 * sum(map(len, pieces)))


@cache
def _issuers_formats() -> list[re.Pattern[str]]:
    modules = [import_module(f"detect_secrets.plugins.{name}") for name in _ISSUERS.split()]
    plugins = [vars(module)[name] for module in modules for name in vars(module) if name.endswith("Detector")]
    return [_PREFIXED, *(form for plugin in plugins if not isabstract(plugin) for form in plugin().denylist)]


def _issued_keys(text: str) -> Iterator[tuple[int, int]]:
    for token in _LONG_TOKEN.finditer(text):
        for offset in range(token.start(), token.end(), _WINDOW // 2) if _KEY_LIKE.search(token[0]) else ():
            window = text[offset : min(offset + _WINDOW, token.end())]
            if starts := [match.start() for form in _issuers_formats() if (match := form.search(window))]:
                yield offset + min(starts), token.start() + len(token[0].rstrip(".:"))
                break


def _random_keys(reading: Reading, is_id: bool) -> Iterator[tuple[int, int]]:
    for run in _RUN.finditer(without_public(reading.text)):
        prefix = found[0].lower() if (found := _PREFIX.match(run[0])) else ""
        body = run[0][len(prefix) :]
        longest = max(re.split("[_./~-]", body), key=len)
        context = reading.around(*run.span())
        if len(longest) < 16 or not is_random(body) or decoded_text(run[0]):
            continue
        if _SECRET_PREFIX.search(prefix) and not is_id:
            is_key = len(longest) >= 24
        elif _HEX.fullmatch(longest) or _ID_PREFIX.search(prefix):
            is_key = False
        elif prefix and len(longest) >= _SHORTEST_KEY_IN_AN_ID:
            is_key = True
        else:
            is_path = "/" in body and not is_random(body.partition("/")[0] + body.rpartition("/")[2])
            is_named = any(word.concept in ("id", "public") for word in context.before[:4])
            is_key = len(body) >= _SHORTEST_KEY and not (is_id or is_path or is_named)
        if is_key:
            yield run.span()
