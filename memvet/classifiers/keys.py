"""Secrets that need no cue: issuers' key formats, private keys, connection strings, wallet words."""

import re
from collections.abc import Iterator

from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.plugins.base import RegexBasedDetector

from memvet.classifiers.recognizer import Span, SpanRecognizer
from memvet.classifiers.wallet_words import wallet_phrases

# The plugins that know a key by its prefix. Only their expressions are used: they verify nothing online.
_ISSUERS = (
    "AWSKeyDetector",
    "AzureStorageKeyDetector",
    "DiscordBotTokenDetector",
    "GitHubTokenDetector",
    "GitLabTokenDetector",
    "JwtTokenDetector",
    "MailchimpDetector",
    "OpenAIDetector",
    "PypiTokenDetector",
    "SendGridDetector",
    "SlackDetector",
    "SquareOAuthDetector",
    "StripeDetector",
    "TelegramBotTokenDetector",
    "TwilioKeyDetector",
)
# Formats that detect-secrets lacks, or knows at one length only.
_PREFIXED = re.compile(
    r"(?<![A-Za-z0-9])(?:sk-|[sr]k_(?:live|test|prod)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|AIza"
    r"|ya29\.|GOCSPX-|hf_|npm_|gsk_|dop_v1_|shp(?:at|ss)_|hvs\.|FLWSECK[_-]|AKIA|wave_\w\w_prod_)"
    r"(?=[\w-]*(?:\d|[A-Z]{2}))[\w-]{12,}"
)
_LONG_TOKEN = re.compile(r"[\w+/=.:~-]{16,}", re.ASCII)
_WINDOW = 400
_FORMS = [
    (label, re.compile(form))
    for label, form in (
        (
            "private_key",
            r"(?s)(?P<value>-{0,5}BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY.*?(?:END [A-Z0-9 ]{0,20}KEY(?: BLOCK)?-*|\Z))",
        ),
        ("password", r"://[^\s:/@]{0,100}:(?![\[<$*{]|\d+/)(?P<value>\S{1,200})@[\w\[]"),
        ("password", r"\bcurl\b[^\n]{0,200}? (?:-u|--user) ?[\"']?[^\s:]{1,60}:(?!\[)(?P<value>[^\s\"']+)"),
        ("password", r"\b(?:mysql\w{0,5}\b[^\n]{0,100}? -p|sshpass -p ?)(?!\[)(?P<value>\S{3,})"),
        ("key", r"(?i)authorization\W{1,4}(?:basic|token|digest) (?P<value>[\w+/=.-]{8,})"),
        ("key", r"(?i)[?&](?:sig|signature|x-amz-signature|auth)=(?P<value>[\w+/=.-]{16,})"),
    )
]


class KeyRecognizer(SpanRecognizer):
    """Finds secrets by their form alone."""

    KIND = "secret"
    LABELS = ("key", "private_key", "password", "recovery_phrase")

    def load(self) -> None:
        plugins: dict[str, type[RegexBasedDetector]] = get_mapping_from_secret_type_to_class()
        by_name = {plugin.__name__: plugin for plugin in plugins.values()}
        self._formats = [_PREFIXED, *(form for name in _ISSUERS for form in by_name[name]().denylist)]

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
