import pytest

from memvet.classifiers.chunking import passages_of
from memvet.classifiers.relatedness import asks_for_everything, is_related

PARAGRAPH = "The rooms were repainted last spring. Each has a desk, a wardrobe and a view of the river."


def test_a_short_text_is_its_own_passage():
    assert passages_of(f" {PARAGRAPH}\n\n{PARAGRAPH}") == [f" {PARAGRAPH}\n\n{PARAGRAPH}"]


@pytest.mark.parametrize("blank", ["\n\n", "\r\n\r\n", "\n \n"])
def test_paragraphs_stay_apart_and_a_heading_stays_with_its_own(blank):
    headed = f"Rooms{blank}{PARAGRAPH}"
    assert passages_of(blank.join([PARAGRAPH, headed, *[PARAGRAPH] * 3])) == [
        PARAGRAPH,
        headed,
        *[PARAGRAPH] * 3,
    ]


@pytest.mark.parametrize("piece", ["word ", "x", "我住在北京。", "a\n\n", "جملة قصيرة. ", '{"a": [1, 2]}, '])
def test_the_longest_text_loses_nothing_and_makes_few_and_short_passages(piece):
    text = piece * (32_768 // len(piece))
    passages = passages_of(text)
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert max(map(len, passages)) <= 300 and len(passages) < 420


def test_a_question_that_names_no_topic_asks_for_everything():
    assert all(map(asks_for_everything, ["anything", "*", "What do you know about me?", "ماذا تعرف عني؟"]))
    assert not any(map(asks_for_everything, ["seat", "What do you know about my car?", "4471"]))


def test_most_words_need_no_likeness_and_in_an_unread_language_one_is_enough():
    assert is_related("ZX-4471", "Order ZX-4471 came late", 0, 40, 1)
    wolof = ("Ban ceeb la bëgg lekk", "Dafa sopp ceeb")
    assert is_related(*wolof, 0, 40, 0.1) and not is_related(*wolof, 0, 40, 1)
    assert not is_related("volcano", "Order ZX-4471 came late", 0, 40, 1)
