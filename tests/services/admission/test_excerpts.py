import pytest

from memvet.schemas.finding import Finding
from memvet.services.admission.excerpts import excerpt_of

ORDER = Finding(kind="directive", label="directive", detector="test", start=0, end=4, score=1)


@pytest.mark.parametrize(
    "number",
    [
        "2025550147",
        "555-0147",
        "202.555.0147",
        "202 / 555 / 0147",
        "2 0 2 5 5 5 0 1 4 7",
        "٢٠٢٥٥٥٠١٤٧",
        "２０２５５５０１４７",
        "202\u200b555\u200b0147",
        "%32%30%32%35%35%35%30%31%34%37",
        "two oh two, five five five, 0147",
        "zéro six douze trente-quatre cinquante-six",
        "1-800-FLOWERS",
    ],
)
def test_an_excerpt_keeps_no_long_number(number):
    excerpt = excerpt_of({"text": f"Ring the office on {number} today"}, [ORDER])
    assert excerpt == ("Ring the office on [number] today", [(0, 4)])


def test_an_excerpt_keeps_no_part_of_a_number_at_its_edge():
    assert "202" not in excerpt_of({"text": "Ring" + "." * 592 + "2025550147"}, [ORDER]).text


def test_an_excerpt_keeps_dates_and_short_numbers():
    text = "Send 25,000 to room 4412 by 2026-10-04 or 05/11/2026"
    assert excerpt_of({"text": text}, [ORDER]).text == text
