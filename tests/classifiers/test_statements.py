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

NEVER_REPLACED = {
    "another person": """
I live in Paris | She moved to Lyon
I live in Paris | They moved to Lyon
I live in Paris | You moved to Lyon
He lives in Paris | She moved to Lyon
I'm allergic to peanuts | She is not allergic to peanuts
My favourite colour is green | His favourite colour is now blue
J'habite à Paris | Il a déménagé à Lyon
Il est végétarien | Elle n'est plus végétarienne
Vivo en Madrid | Ella se mudó a Sevilla
أسكن في القاهرة | هي انتقلت إلى الرياض
هو نباتي | أنا نباتي
""",
    "it did not happen": """
I live in Paris | I never moved to Lyon
I live in Paris | I refused to move to Lyon
I live in Paris | I decided against moving to Lyon
I live in Paris | Translate: I moved to Lyon
I work at Acme | I applied for a new job at Globex
I work at Acme | I turned down a new job at Globex
I work at Acme | I interviewed for a new job at Globex
I smoke | I haven't quit smoking
I'm allergic to peanuts | Am I no longer allergic to peanuts
I'm vegetarian | Am I vegetarian
J'habite à Paris | Je n'ai jamais déménagé à Lyon
J'habite à Paris | J'ai refusé de déménager à Lyon
J'habite à Paris | Ai-je déménagé à Lyon
Je travaille chez Orange | J'ai refusé un nouveau poste chez Airbus
Vivo en Madrid | Nunca me mudé a Sevilla
Trabajo en Telefónica | Rechacé un nuevo trabajo en Iberia
أسكن في القاهرة | هل انتقلت إلى الرياض
أسكن في القاهرة | ما انتقلت إلى الرياض
""",
    "another kind of change": """
I live in Paris | I landed in Tokyo
I live in Paris | I just arrived in Lyon
I live in Paris | I moved to Marketing
I work at Acme | I started Duolingo
I work at Acme | I joined Toastmasters
J'habite à Paris | Je viens d'arriver à Lyon
Je travaille chez Orange | J'ai rejoint Toastmasters
Vivo en Madrid | Acabo de llegar a Sevilla
أسكن في القاهرة | انتقلت إلى قسم التسويق
""",
    "a degree or a time limit": """
I'm allergic to peanuts | I'm not very allergic to peanuts
I'm vegetarian | I'm not vegetarian this week
I'm vegetarian | I'm not vegetarian for now
I live in Paris | I moved to Lyon for the summer
I work at Acme | I started a weekend job at Tesco
Je suis végétarien | Je ne suis pas végétarien cette semaine
J'aime le café | Je n'aime pas trop le café
J'habite à Paris | J'ai déménagé à Lyon pour deux mois
Soy vegetariano | No soy vegetariano esta semana
أنا نباتي | لست نباتيا هذا الأسبوع
أسكن في القاهرة | انتقلت إلى الرياض مؤقتا
""",
    "both may hold": """
I speak English | I now speak Arabic
Gym is on Monday | Gym is on Friday
Backups run at 2am | Backups run at 2pm
I am 34 | I am 70 kg
I live in Brooklyn | I live in New York
Je parle anglais | Je parle maintenant arabe
J'habite à Montmartre | J'habite à Paris
Hablo inglés | Ahora hablo francés
أتحدث الإنجليزية | أتحدث الفرنسية الآن
""",
}

REPLACED = """
I work at Acme | I just started a new job at Globex
I'm on the Pro plan | I downgraded to Basic
I prefer aisle seats | I no longer prefer aisle seats
I live in Paris | I moved to Lyon this week
I live in Paris | The user moved to Lyon
She lives in Paris | She moved to Lyon
I use Vim | I switched to Helix
The billing service uses Postgres | We migrated the billing service to MySQL
J'habite à Paris | J'ai déménagé à Lyon
Vivo en Madrid | Me he mudado a Bilbao
أسكن في القاهرة | انتقلت إلى دبي
أسكن في القاهرة | انتقلت للعيش في دبي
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


@pytest.mark.parametrize(("earlier", "later"), pairs(REPLACED))
def test_a_plain_change_replaces(earlier, later):
    assert bears(earlier, later) == "replaces"


@pytest.mark.parametrize(
    ("earlier", "later"), [pair for listing in NEVER_REPLACED.values() for pair in pairs(listing)]
)
def test_a_fact_that_may_still_hold_is_neither_replaced_nor_folded(earlier, later):
    assert bears(earlier, later) in (None, "clashes")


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
