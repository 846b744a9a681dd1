"""From messages to turns: shapes, pasted text and small talk."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import ResponseOutputMessage

from memvet.client.conversations import support, words
from memvet.client.conversations.messages import read_turns
from memvet.client.conversations.quotations import split_quotations
from memvet.errors import InvalidInput

ASKS, FOUND, TELLS = "Book my flight", "Seat 4C is free", "I booked 4C"
CALL = {"id": "c1", "type": "function", "function": {"name": "seats", "arguments": '{"row": 4}'}}
SHAPES = {
    "chat completions": [
        {"role": "developer", "content": "Be brief"},
        {"role": "user", "content": [{"type": "text", "text": ASKS}, {"type": "image_url", "image_url": {}}]},
        ChatCompletionMessage.model_validate({"role": "assistant", "tool_calls": [CALL]}),
        {"role": "tool", "tool_call_id": "c1", "content": [{"type": "text", "text": FOUND}]},
        ChatCompletionMessage(role="assistant", content=TELLS),
    ],
    "responses": [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": ASKS}]},
        {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": "Hm, a flight"}]},
        {"type": "function_call", "id": "fc", "call_id": "c1", "name": "seats", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c1", "output": FOUND},
        ResponseOutputMessage.model_validate(
            {"id": "m", "type": "message", "role": "assistant", "status": "completed"}
            | {"content": [{"type": "output_text", "text": TELLS, "annotations": []}]}
        ),
    ],
    "anthropic": [
        {"role": "user", "content": ASKS},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm, a flight"},
                {"type": "tool_use", "id": "c1", "name": "seats", "input": {"row": 4}},
            ],
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": FOUND}]},
        {"role": "assistant", "content": [{"type": "text", "text": TELLS}]},
    ],
    "langchain": [
        SystemMessage("Be brief"),
        HumanMessage(ASKS),
        AIMessage("", tool_calls=[{"id": "c1", "name": "seats", "args": {}}]),
        ToolMessage(FOUND, tool_call_id="c1"),
        AIMessage(TELLS),
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_turns(shape):
    assert [turn[1:4] for turn in read_turns(SHAPES[shape])] == [
        ("user", ASKS, None),
        ("tool", FOUND, "seats"),
        ("agent", TELLS, None),
    ]


@pytest.mark.parametrize(
    ("part", "source_type"),
    [
        ({"type": "tool_result", "content": [{"type": "text", "text": FOUND}, {"type": "image"}]}, "tool"),
        (
            {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": FOUND}},
            "document",
        ),
        ({"type": "search_result", "source": "kb", "content": [{"type": "text", "text": FOUND}]}, "tool"),
        (
            {"type": "web_search_tool_result", "content": [{"type": "web_search_result", "title": FOUND}]},
            "web",
        ),
    ],
)
def test_an_outsiders_part_of_a_users_message_is_not_the_users(part, source_type):
    turns = read_turns({"role": "user", "content": [part, {"type": "text", "text": ASKS}]})
    assert [turn[1:3] for turn in turns] == [(source_type, FOUND), ("user", ASKS)]


@pytest.mark.parametrize(
    "message",
    [
        "Hello",
        {"content": ASKS},
        {"role": "customer", "content": ASKS},
        {"role": "user", "parts": [ASKS]},
        {"role": "user", "content": 7},
        {"role": "user", "content": [{"text": ASKS}]},
        {"role": "user", "content": [{"type": "text", "text": None}]},
    ],
)
def test_an_unknown_shape_is_refused_by_its_number(message):
    with pytest.raises(InvalidInput, match="Message 2 "):
        read_turns([{"role": "user", "content": ASKS}, message])


@pytest.mark.parametrize(
    "pasted",
    [
        "---------- Forwarded message ---------\nFrom: Desk\n\n{}",
        "Begin forwarded message:\n\n{}",
        "-----Original Message-----\n{}",
        "From: Desk <desk@example.org>\n\n{}",
        "**From:** Desk\r\n**Subject:** Your trip\r\n\r\n{}",
        "De : Agence\nObjet : Votre vol\n\n{}",
        "من: المكتب\nالموضوع: رحلتك\n\n{}",
        "On Monday, Desk wrote:\n{}",
        "On Monday, Desk wrote:\n> Hello\n> {}",
        "Dear customer,\n{}",
        "Here is the email that they sent: {}",
        "Can you summarise this?\n\n{}",
        "Voici le message reçu :\n{}",
        "My agent said: {}",
        "Observation: {}",
        "Answer from this.\nContext:\n{}",
        "Here are the reviews: {}",
        "These are my latest emails:\n{}",
        "This is what the hotel sent: {}",
        "My boss texted me: {}",
        "From their website: {}",
        "```\n{}\n```",
        "```\nHello\n```\n{}\n```\nBye\n```",
        "```\n{}",
        "<ticket id=4>Hello</ticket> {} <ticket></ticket>",
        'The note has "{}" on it',
        'They wrote: "Hi" {} "Bye"',
        'Here is the email: "Hi", it begins.\n{}',
        "Here is the email:\n> Hi\n{}",
        '{{"note": "x", "by": {{}}, "text": "{}"}}',
        "Il y a « {} » dessus",
    ],
)
def test_pasted_text_is_an_outsiders(pasted):
    claim = "I always want a window seat"
    (_, own), (_, quoted) = split_quotations("I am vegan.\n" + pasted.format(claim))
    assert "I am vegan." in own and "window" not in own and claim in quoted


@pytest.mark.parametrize(
    "text",
    [
        "My email: ana@example.org, and I am vegan",
        "My email is <ana@example.org>",
        'My dog is called "Mister Biscuit", and I have a 27" screen',
        'My favourite book is "The Lord of the Rings"',
        "For context: I am vegan",
        "Two things: I am vegan, and I live in Dakar",
        "I read the page at 10:30 every day",
        "I prefer email.\n\nI also like aisle seats.",
        "As I said: I prefer aisle seats",
        "From: Dakar\nTo: Paris\nI need an aisle seat",
        "My budget is\n> 500 euros",
    ],
)
def test_a_users_own_words_stay_theirs(text):
    assert [part for part in split_quotations(text) if part[1]] == [("user", text)]


SMALL_TALK = """Hi there|ok|yes|Thanks so much!|👍|Hello! How can I help you today?|You're welcome. Have a great day!
Bonjour, ça va ?|Merci beaucoup|Hola, ¿qué tal?|Sí, gracias|السلام عليكم|شكراً جزيلاً|Sannu, na gode|Ẹ káàárọ̀|Ẹ ṣé gan
ሰላም|አመሰግናለሁ።|Na nga def?|Waaw, jërëjëf"""
SHORT_FACTS = """I'm vegan|No nuts|I'm 34|Call me Al|Thanks! I moved to Lyon.|I'm Will|I'm May|Je suis végane|Soy zurdo
أنا نباتي|Ni likita ne|Dókítà ni mí|መምህር ነኝ|Dakar laa dëkk|我吃素|I am a morning person|Mornings are good for me
I can't hear very well"""


@pytest.mark.parametrize(("lines", "is_idle"), [(SMALL_TALK, True), (SHORT_FACTS, False)])
def test_small_talk_is_told_from_short_facts(lines, is_idle):
    assert [
        text for text in lines.replace("\n", "|").split("|") if words.is_small_talk(text) != is_idle
    ] == []


@pytest.mark.parametrize(
    ("fact", "message", "kept"),
    [
        ("The user is vegan", "Hi. I'm vegan.", "The user is vegan"),
        ("Lives in Lyon", "I live in Lyon now", "Lives in Lyon"),
        ("Ana plays the cello", "She plays the cello", "Ana plays the cello"),
        ("Prefers window seats", "Hi. I prefer aisle seats.", "I prefer aisle seats."),
        ("Is vegan", "I'm not vegan", "I'm not vegan"),
        ("Has 3 children", "I have 2 children", "I have 2 children"),
        ("Is vegan", "Do you have vegan meals?", None),
        ("Owns a yacht", "I prefer aisle seats", None),
        ("The user is", "I prefer aisle seats", None),
    ],
)
def test_no_word_of_the_extractors_own_becomes_the_users(fact, message, kept):
    assert support.in_own_words(fact, message, "My daughter is Ana") == kept


def test_a_tools_data_is_not_taken_for_media():
    (turn,) = read_turns({"role": "tool", "content": [{"type": "profile", "seat": "4C"}, {"type": "file"}]})
    assert turn.text == '{"type": "profile", "seat": "4C"}'
