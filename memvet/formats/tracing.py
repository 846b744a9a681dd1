"""The W3C `traceparent` header."""

import re

TRACEPARENT = "traceparent"
# Only a later version may have more fields. They are dropped, since they could hold anything.
_FORM = re.compile(
    r"(?:00(?=.{53}\Z)|(?!00|ff)[0-9a-f]{2})(-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2})(?:-.*)?"
)


def valid_traceparent(header: str) -> str | None:
    """Give the header in version `00`, or None: the standard says to ignore one that is not valid."""
    found = _FORM.fullmatch(header.strip(" \t"))
    return found and f"00{found[1]}"
