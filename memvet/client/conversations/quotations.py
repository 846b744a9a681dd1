"""Tell a user's own words from what they have pasted, forwarded or quoted."""

import re

from memvet.schemas.vocabulary import SourceType

_FLAGS = re.IGNORECASE | re.MULTILINE
_FROM = "from|sender|de|expéditeur|remitente|من|daga|láti|lati|ከ|jóge"
# Not "to" or "date", which a journey has too.
_HEADER = "cc|sent|subject|reply-to|objet|envoyé|asunto|enviado|الموضوع|batu|àkòrí|ርዕስ"
_A_MAIL = r"e-?mail|mail|courriel|correo|بريد|imel|ímeèlì|ኢሜይል|ኢሜል"
_A_TEXT = (
    rf"{_A_MAIL}|letter|message|sms|ticket|article|document|page|review|transcript|pasted?|forward(?:ed|ing)"
    "|(?:e-?mail|letter|message|article|document|review)s|excerpts?|passages?|website|context(?= ?:[ \t\r]{0,8}\n)"
    "|lettre|avis|carta|mensaje|artículo|documento|página|رسالة|مقال|wasiƙa|wasika|saƙo|sako|lẹ́tà|ደብዳቤ|መልእክት|bataaxal"
)
_REPORTS = (
    r"wrote|writes|says|said|reads|replied|sent (?:me|us)|(?:got|received|found|read) this|summari[sz]e|translate"
    "|(?:sent|texted|e-?mailed|posted|told (?:me|us))(?=(?: me| us| this){0,2} ?:)"
    "|proofread|observation|(?:tool|function|search) (?:results?|output|response)|a écrit|dit|reçu|résume[rz]?"
    "|tradui(?:s|re|sez)|escribió|dice|dijo|recibí|resume|traduce|كتب|قال|يقول|لخص|ترجم|ya rubuta|ta rubuta|ya ce"
    "|ta ce|sọ pé|kọ pé|ጻፈ|አለ|dafa wax|dafa bind"
)

# An email has no end that its author could not forge, so it runs to the end of the message.
_EMAIL = re.compile(
    r"-{2,10} ?(?:forwarded|original (?:message|e-?mail)|message (?:transféré|d'origine)"
    r"|mensaje (?:reenviado|original)|رسالة|الرسالة)"
    r"|(?:begin forwarded message|début du message (?:réexpédié|transféré)|inicio del mensaje reenviado)"
    r"|^[ \t]{0,8}(?:fwd?|tr|rv|subject|objet|asunto|الموضوع) ?:"
    rf"|(?<!\w)(?:{_FROM})\*{{0,2}} ?:[^\n@]{{0,80}}@"
    rf"|^[ \t*]{{0,8}}(?:{_FROM})\*{{0,2}} ?:[^\n]{{0,200}}\n(?:[^\n]{{0,200}}\n){{0,3}}"
    rf"[ \t*]{{0,8}}(?:{_HEADER})\*{{0,2}} ?:"
    r"|^(?:on|le|el|في) [^\n]{4,160}(?:wrote|a écrit|escribió|كتب)[^\n:]{0,80}:[ \t\r]*$"
    r"|^[ \t]{0,8}(?:dear|chère?|cher|estimad[oa]|querid[oa]|عزيزي|عزيزتي|ውድ) [^\n]{1,40}[,:،፣][ \t\r]*$",
    _FLAGS,
)
# Words that announce someone else's text: "Here is the email:", "They wrote:".
_LEAD_IN = re.compile(
    rf"(?<!\w)(?:ال)?(?P<cue>{_A_TEXT}|{_REPORTS})(?!\w)[^\n:.!?]{{0,60}}"
    r"(?:[:፦](?!//|\d)|[.?]?[ \t\r]{0,8}\n\s{0,8}\n)",
    _FLAGS,
)
_POINTS = re.compile(r"\b(?:this|here|below|following|ce|cet|cette|voici|este|esta|aquí|هذه|هذا)\b", _FLAGS)
# "My email: ana@example.org" gives a value, and announces nothing.
_A_VALUE = re.compile(r"[ \t]{0,8}(?:[\w.+-]{1,64}@|\S{1,200}\s{0,8}\Z)")
_OWN_SAYING = re.compile(r"\b(?:I|j'ai) (?:said|wrote|dit)\Z", re.IGNORECASE)
_QUOTED_LINES = re.compile(r"(?:^[ \t]{0,8}>(?![ \t]?\d).*\n?)+", re.MULTILINE)
_OPENING = re.compile(
    r'```|~~~|"""|<(?P<tag>[A-Za-z][\w-]{0,40})(?: [^<>\n]{0,200})?>|\{(?=\s{0,20}["\'])|["“«„]'
)
_CLOSING = {"“": "”", "«": "»", "„": "“", "{": "}"}
_QUOTATION_MARKS = tuple('"“«„')
_LONGEST_NAME_WORDS = 3  # In quotation marks, so few words are a name or a title.
_LONGEST_TITLE_WORDS = 8


def split_quotations(text: str) -> list[tuple[SourceType, str]]:
    """Give the user's own words, then the rest. Words that could be either are the outsider's."""
    mail, lead_in = _EMAIL.search(text), _announced(text)
    end = min(mail.start() if mail else len(text), len(text) if lead_in is None else lead_in)
    start, stop = _enclosed(text, end)
    own = text[:end] if start == end else f"{text[:start]}\n{text[stop:end]}"
    quoted = [*_QUOTED_LINES.findall(own), text[start:stop], text[max(stop, end) :]]
    own = _QUOTED_LINES.sub("", own)
    is_mail = mail or re.search(rf"(?<!\w)(?:{_A_MAIL})(?!\w)", own, _FLAGS)
    return [("user", own), ("email" if is_mail else "document", "\n".join(filter(None, quoted)))]


def _announced(text: str) -> int | None:
    """Find where a text begins that the user has announced. Marks around it may be its author's own."""
    for found in _LEAD_IN.finditer(text):
        before = text[max(0, found.start() - 30) : found.start()]
        if found[0].endswith("\n"):
            if _POINTS.search(before + found[0]):
                return found.end()
        elif not (_A_VALUE.match(text, found.end()) or _OWN_SAYING.search(before + found["cue"])):
            return found.end()
    return None


def _enclosed(text: str, end: int) -> tuple[int, int]:
    """Find the span from the first opening mark before `end` to the last closing one.

    The nearest closing mark may be the outsider's own, put there to break out.
    """
    position = 0
    while (opening := _OPENING.search(text, position, end)) is not None:
        mark, position = opening[0], opening.end()
        closing = f"</{opening['tag']}>" if opening["tag"] else _CLOSING.get(mark, mark)
        if mark in _QUOTATION_MARKS:
            if text[opening.start() - 1 : opening.start()].isdigit():  # Inches.
                continue
            name, is_closed, _ = text[position : position + 80].partition(closing)
            is_announced = text[max(0, opening.start() - 8) : opening.start()].rstrip().endswith(":")
            if is_closed and _is_name(name) and not is_announced:
                position += len(name) + 1
                continue
        last = text.rfind(closing, position)
        return opening.start(), len(text) if last < 0 else last + len(closing)
    return end, end


def _is_name(quoted: str) -> bool:
    """Say whether quoted words are few, or are a title: capitalised, but for the shortest."""
    words = quoted.split()
    is_title = words[-1:] and all(word[0].isupper() for word in words if len(word) > 3 or word == words[-1])
    return len(words) <= (_LONGEST_TITLE_WORDS if is_title else _LONGEST_NAME_WORDS)
