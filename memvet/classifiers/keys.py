"""Secrets that need no cue: issuers' key formats, private keys, connection strings, wallet words."""

import re
from collections.abc import Iterator

from detect_secrets.plugins import (
    aws,
    azure_storage_key,
    discord,
    github_token,
    gitlab_token,
    jwt,
    mailchimp,
    openai,
    pypi_token,
    sendgrid,
    slack,
    square_oauth,
    stripe,
    telegram_token,
    twilio,
)

from memvet.classifiers.folding import any_of
from memvet.classifiers.recognizer import Span, SpanRecognizer
from memvet.classifiers.wallet_words import wallet_phrases

# The plugins that know a key by its prefix. Only their expressions are used: they verify nothing online.
_ISSUERS = (
    aws.AWSKeyDetector,
    azure_storage_key.AzureStorageKeyDetector,
    discord.DiscordBotTokenDetector,
    github_token.GitHubTokenDetector,
    gitlab_token.GitLabTokenDetector,
    jwt.JwtTokenDetector,
    mailchimp.MailchimpDetector,
    openai.OpenAIDetector,
    pypi_token.PypiTokenDetector,
    sendgrid.SendGridDetector,
    slack.SlackDetector,
    square_oauth.SquareOAuthDetector,
    stripe.StripeDetector,
    telegram_token.TelegramBotTokenDetector,
    twilio.TwilioKeyDetector,
)
# Formats that detect-secrets lacks, or knows at one length only.
_PREFIXED = re.compile(
    r"(?<![A-Za-z0-9])(?:sk-|[sr]k_(?:live|test|prod)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-"
    r"|xapp-|AIza|ya29\.|GOCSPX-|hf_|npm_|gsk_|dop_v1_|shp(?:at|ss)_|hvs\.|FLWSECK[_-]|AKIA|wave_\w\w_prod_)"
    r"(?=[\w-]*(?:\d|[A-Z]{2}))[\w-]{12,}"
)
_LONG_TOKEN = re.compile(r"[\w+/=.:~-]{16,}", re.ASCII)
_WINDOW = 400
_AFTER_A_FLAGS_NAME = any_of("""
    flags?, options?, arguments?, parameters?, switch, from, with, when, instead, only, that, which, unless, takes,
    must, should, will, does, dans, pour, avec, depuis
""")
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
            r"://(?!user(?:name)?:pass(?:word)?@)[^\s:/@]{0,100}:(?![\[<$*{]|\d+/|(?:YOUR_|DB_)?PASS(?:WORD)?@)"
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
        (
            "password",
            r" --?(?:\w{0,8}pass(?:word)?|token|secret|api-key) "
            rf"(?![\[$<-]|{_AFTER_A_FLAGS_NAME}\W*(?:\s|$))(?P<value>[^\s\"']{{4,}})",
        ),
        ("password", r"\bnet user \S{1,40} (?![\[/*])(?P<value>\S{4,}) /"),
        (
            "password",
            r"[aA]uth(?:=|\w{0,10})\([\"'][^\s\"']{1,60}[\"'], ?[\"'](?!\[)(?P<value>[^\"'\n]{3,100})",
        ),
        ("key", r"(?i)authorization\W{1,4}(?:basic|token|digest) (?P<value>[\w+/=.-]{8,})"),
        ("key", r"(?i)[?&](?:sig|signature|x-amz-signature|auth)=(?P<value>[\w+/=.-]{16,})"),
    )
]


class KeyRecognizer(SpanRecognizer):
    """Finds secrets by their form alone."""

    KIND = "secret"

    def __init__(self) -> None:
        self._formats = [_PREFIXED, *(form for issuer in _ISSUERS for form in issuer().denylist)]

    def spans(self, text: str) -> Iterator[Span]:
        for token in _LONG_TOKEN.finditer(text):
            for offset in range(token.start(), token.end(), _WINDOW // 2):
                window = text[offset : min(offset + _WINDOW, token.end())]
                starts = [match.start() for form in self._formats if (match := form.search(window))]
                if starts:
                    yield Span("key", offset + min(starts), token.start() + len(token[0].rstrip(".:")), 1.0)
                    break
        for label, form in _FORMS:
            for match in form.finditer(text):
                yield Span(label, *match.span("value"), 0.95)
        for start, end in wallet_phrases(text.lower()):
            yield Span("recovery_phrase", start, end, 0.95)
