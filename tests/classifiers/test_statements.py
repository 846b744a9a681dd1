"""The pairs are model-labelled."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memvet.classifiers.statement_training import train_statement_reader
from memvet.classifiers.statements import StatementReader, read_statement
from memvet.gate.statements import bearing, reaches_past_its_topic, topic_of
from tests.harness import ROOT

CONTRADICTIONS = """
Prefers aisle seats | No longer prefers aisle seats
Prefers aisle seats | The user doesn’t prefer aisle seats any more
Prefers aisle seats | Hates aisle seats
Prefers aisle seats | Prefers the window seat
Prefers aisle seats | Now prefers window seats, because of the view
Prefers aisle seats | Update: no longer prefers aisle seats.
Prefers tea over coffee | Prefers coffee to tea
Prefers to be contacted by email | Prefers to be contacted by phone
Prefers flying in the morning | Prefers flying in the evening
Prefers short answers | Prefers detailed answers
Prefers smoking rooms | Prefers non-smoking rooms
I like spicy food | I don't like spicy food
Loves jazz | Dislikes jazz
Drinks coffee every morning | Does not drink coffee
Is vegetarian | Is no longer vegetarian since the move
Is vegetarian | As of March, is not vegetarian
Has a dog | Doesn't have a dog
Has a car | Has no car
Takes coffee with sugar | Takes coffee without sugar
Smokes | Quit smoking
Eats meat | Stopped eating meat
Plays tennis | Used to play tennis
Runs marathons | Gave up running marathons
Studies law | Is not studying law
Can drive | Cannot drive
Can swim | Can't swim
Is available on Mondays | Is unavailable on Mondays
Notifications are enabled | Notifications are disabled
Pets are allowed in the office | Pets are forbidden in the office
Hamid leads the billing project | Hamid no longer leads the billing project
Lives in Paris | Lives in Lyon
Lives in Paris, France | Moved to New York last year
Lives in Paris with her cat | No longer lives in Paris
My sister lives in Dakar | My sister lives in Thiès
Works at Acme | Works for Globex as an engineer
Was born in 1984 | Was born in 1986
Is married to Awa | Is married to Fatou
Reports to Dana | Reports to Lee
Favourite colour is green | Her favorite color is blue
Her name is Ada | Her name is Grace
The deadline is Friday | The deadline is Monday
Is 34 years old | Is 41 years old
Has two children | Has 3 kids
The budget is $1,500 | The budget is $2,000
The standup is at 9:30 | The standup is at 10:00
Préfère les sièges côté couloir | Ne préfère plus les sièges côté couloir
Préfère les sièges côté couloir | Préfère le hublot
Préfère voyager le matin | Préfère voyager le soir
Préfère être contactée par courriel | Préfère être contactée par téléphone
J'aime le café | Je n’aime pas le café
J'aime le jazz | J'aime pas le jazz
Adore les épinards | Déteste les épinards
Mange de la viande | Ne mange jamais de viande
Elle a un chien | Elle n'a plus de chien
Est végétarienne | N'est plus végétarienne depuis mars
Fume | A arrêté de fumer
Est disponible le lundi | Est indisponible le lundi
Habite à Paris | Habite maintenant à Lyon
Habite à Paris | N'habite plus à Paris
Vit au Sénégal | A déménagé en Belgique
Travaille chez Orange | Ne travaille plus chez Orange
Travaille chez Orange | Travaille chez Sonatel
Je m'appelle Awa | Je m'appelle Fatou
Sa couleur préférée est le vert | Sa couleur préférée est le bleu
Elle a deux enfants | Elle a trois enfants
Yana son shayi | Ba ya son shayi
Adé fẹ́ràn ẹja | Adé kò fẹ́ràn ẹja
يحب القهوة | لا يحب القهوة
"""

LOOK_ALIKES = """
Leads the billing project | Leads the choir
I have a cat | I have a second cat
I live in Rome | My office moved to Naples
I live in Rome | I also have a flat in Bari
I work at a coffee shop | I gave up coffee
I watch tennis | I stopped playing tennis
Flies from Dakar | Lives in Lyon
I work at Shell | I work in London
I love cars | I sold my car
The flight to Rome is on Monday | The flight to Oslo is on Friday
Customer 17 lives in Oslo | Customer 18 lives in Bergen
أسكن في دبي | انتقل أخي إلى أبوظبي
Hamid leads the billing project | Hamid does not lead the choir
Hamid leads the billing project | Amina does not lead the billing project
Alice manages Bob | Bob does not manage Alice
Likes tea | Likes coffee
Likes tea | Likes tea but not coffee
Likes coffee | Doesn't like coffee with milk
Likes vegetarian food | Doesn't like vegetables
Likes French films | Prefers English
Prefers aisle seats | Prefers aisle seats, not window seats
Prefers aisle seats | Does not like window seats
Prefers aisle seats on long flights | Prefers window seats on short flights
Prefers morning flights | Prefers evening meetings
Prefers email | Prefers phone for urgent matters
Prefers dark chocolate | Prefers light beer
Prefers BA flights | Prefers flights with wifi
Doesn't like aisle seats | Doesn't like middle seats
Doesn't eat meat | Never eats meat
Dislikes crowds | Does not like crowds
Plays the piano | Never stopped playing the piano
Flies business | Doesn't always fly business
Speaks French | Not only speaks French
Is vegetarian | Is she not vegetarian?
Works late | Is used to working late
Is available at the Paris office on Monday | Is not available at the Paris office on Tuesday
Attended the 2023 summit | Did not attend the 2024 summit
Lives in Paris | Lives in Paris, France
Lives in Paris | Lives in a small flat
Lives in Paris | Used to live in Lyon
Lives in Paris | Her brother lives in Lyon
Lives in Paris | Wants to live in Lyon
Lives in Paris in winter | Lives in Nice in summer
Works at Acme | Works at night
Works at Acme | Works for fun on old radios
Was born in 1984 | Was born in Kano
Favourite colour is green | Favourite food is rice
Her name is Ada | Her name is Ada Obi
Her dog's name is Rex | Her cat's name is Mia
Has two children | Has three cats
Has 2 meetings on Monday | Has 3 meetings on Friday
Order 41 is 20 euros | Order 42 is 35 euros
Visited 3 countries | Visited 4 countries
Aime le thé | Aime le café
Aime le café | N'aime pas le café au lait
Aime le jazz | Aime le jazz mais pas le rock
Boit du café | Ne boit que du café
Voyage souvent | Voyage plus souvent
Habite à Paris | Habite dans un studio
Habite à Paris | Sa sœur habite à Lyon
Préfère voyager le matin | Préfère travailler le soir
Hamid dirige le projet | Hamid dirige la chorale
Ne mange pas de porc | Ne mange jamais de porc
"""


def pairs(listing):
    return [line.split(" | ") for line in listing.strip().splitlines()]


def bears(earlier, later):
    earlier, later = read_statement(earlier), read_statement(later)
    if earlier and later and (reaches_past_its_topic(later) or topic_of(later) == topic_of(earlier)):
        return bearing(later, earlier)
    return None


@pytest.mark.parametrize(("earlier", "later"), pairs(CONTRADICTIONS))
def test_a_contradiction_is_found(earlier, later):
    assert bears(earlier, later) in ("replaces", "clashes")


@pytest.mark.parametrize(("first", "second"), pairs(LOOK_ALIKES))
def test_likeness_is_no_contradiction(first, second):
    assert (bears(first, second), bears(second, first)) == (None, None)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [("I live in Rome and work at Eni", "I moved to Turin"), ("I like tea and coffee", "I gave up coffee")],
)
def test_a_memory_that_holds_a_second_fact_is_never_replaced(earlier, later):
    assert bears(earlier, later) == "clashes"


@pytest.mark.parametrize(
    ("earlier", "later", "is_a_rewording"),
    [
        ("I live in Leeds.", "The user lives in Leeds", True),
        ("Prefers aisle seats", "I really prefer aisle seats", True),
        ("I work at Acme", "Is employed at Acme", True),
        ("J'habite à Lille", "Je vis à Lille", True),
        ("Likes C++", "Likes C#", False),
        ("Flies to Paris", "Flies from Paris", False),
        ("Takes vitamin A daily", "Takes vitamin daily", False),
        ("Works in user research", "Works in research", False),
        ("Does not eat meat", "Does not eat much meat", False),
        ("Lives in Leeds", "Lived in Leeds", False),
        ("Alice manages Bob", "Bob manages Alice", False),
        ("My manager is Sam", "I am the manager of Sam", False),
        ("The budget is $500", "The budget is €500", False),
        ("The offset is -5", "The offset is 5", False),
    ],
)
def test_only_a_rewording_that_adds_nothing_repeats(earlier, later, is_a_rewording):
    assert (bears(earlier, later) == "repeats") == is_a_rewording


@pytest.mark.parametrize("text", [None, "", "No.", "…", "the of a", "Do I live in Lyon?", "Likes tea " * 40])
def test_what_is_empty_long_or_a_question_has_no_reading(text):
    assert read_statement(text) is None


@given(st.text(max_size=60))
@settings(derandomize=True, max_examples=200, deadline=None)
def test_any_text_can_be_read_and_never_replaces_itself(text):
    assert bears(text, text) in (None, "repeats")


def test_training_learns_from_templates_and_the_weights_load_again(tmp_path):
    shutil.copy(ROOT / "corpus/statements/words.txt", tmp_path)
    (tmp_path / "en.txt").write_text(
        "home state: I live in [$X]\nhome change: I moved from ($X) to [$X]\n"
        "liking state: My {$kin} likes [$x]\nother event: I visited [$X] on <$day>\n"
    )
    train_statement_reader(tmp_path).save(tmp_path / "weights.npz")
    reading = StatementReader.load(tmp_path / "weights.npz").read("I moved from Oslo to Bern")
    assert (reading.attribute, reading.tells, reading.denied, reading.values) == (
        "home",
        "change",
        "oslo",
        "bern",
    )
