"""Posting the console's forms without a browser."""

import re


def hidden_fields(html):
    """The session's key and a one-time id, from the first form of a page."""
    return {name: re.search(f'name="{name}" value="(.*?)"', html)[1] for name in ("form_key", "form_id")}
