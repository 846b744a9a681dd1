import pytest

from memvet.classifiers.mentions import has_name, words_of
from memvet.errors import InvalidInput
from memvet.schemas.listing import every_item
from memvet.schemas.proof import MentionRequest
from memvet.services.reports import mentions
from tests.harness import REVIEWER, SUBJECT, TENANT, candidate
from tests.services.removal.holding import DPO
from tests.use_cases import erase_memory, list_entries


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        ("Zoé Müller", "Dinner with MULLER, Zoe.", True),
        ("zoe muller", "Zoe\u0301 Anna-Lena Müller's car", True),
        ("Zoé Müller", "Zoé Smith had a long talk with Jan Müller", False),
        ("Ann Lee", "Anna Leeds", False),
        ("Strauß", "Mr STRAUSS", True),
        ("Иван Петров", "ПЕТРОВ ИВАН", True),
        ("محمد علي", "أرسل الهدية لمُحَمَّد علي", True),
        ("王伟", "她和王伟一起旅行", True),
        ("Ọlá Adébáyọ̀", "ola_adebayo", True),
        ("Zoé Anna Müller", "Dinner with Zoé Müller", True),
        ("Zoé Anna Müller", "Dinner with Zoé Anna Smith", False),
        ("Zoé Müller", "Writes to zoe.muller84@example.org", True),
        ("Zoé Müller", "Follows @ZoeMuller", True),
        ("Sean O'Brien", "Met Seán OBrien", True),
        ("Sean OBrien", "Met Seán O’Brien", True),
        ("王小伟", "王伟来了", False),
        ("Li Li", "Li is here", False),
    ],
)
def test_a_name_is_found_whatever_its_case_accents_and_order(name, text, found):
    assert has_name(text, words_of(name)) == found


def search(gate, name="muller zoe", **options):
    def page(cursor):
        request = MentionRequest(name=name, subject_id=SUBJECT, cursor=cursor, **options)
        return mentions.find_mentions(gate.deployment, DPO, TENANT, request)

    return list(every_item(page))


def test_every_kind_of_record_is_found_once_and_can_be_erased(any_gate, monkeypatch):
    gate, other = any_gate, {"subject_id": "user-5"}
    gate.admit_all(
        [
            candidate("My name is Zoé Müller"),
            candidate("Travels with Zoé Müller", tenant_id="southwind"),
            candidate("Likes soup", **other),
            candidate("Travels with Zoé Müller", **other),
            candidate(
                "The desk's contact", "system", scope="tenant", value={"first": "Zoé", "last": "Müller"}
            ),
            candidate("I have type 2 diabetes, says Zoé Müller", **other),
            candidate("Zoé Müller has the card 4111 1111 1111 1111", **other),
        ]
    )
    found = search(gate)
    assert [hit.kind for hit in found] == ["memory", "memory", "held", "excerpt"]
    assert search(gate, limit=1) == found
    monkeypatch.setattr(mentions, "MOST_READ", 2)
    assert search(gate) == found
    log = list_entries(gate.deployment, TENANT, event="name_searched").items
    assert log[-1].details["record_ids"] == [hit.record_id for hit in found] and "muller" not in str(log)
    for hit in found:
        assert erase_memory(gate.deployment, TENANT, hit.record_id, REVIEWER).complete
    assert not search(gate) and not gate.queue() and gate.recalled(**other) == {"Likes soup"}
    with pytest.raises(InvalidInput, match="two letters"):
        search(gate, "?!")


def test_a_name_is_found_in_a_held_candidates_key_and_in_restrictions(gate):
    gate.admit("I have type 2 diabetes", key="zoe_muller", subject_id="user-5")
    gate.remember("Likes soup", restrictions=["Do not tell Zoé Müller"], subject_id="user-5")
    assert [hit.kind for hit in search(gate)] == ["memory", "held"]
