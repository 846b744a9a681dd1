"""Whether a passage has anything to do with a question. In doubt it has: a missed memory costs more than noise."""

import math

from memvet.classifiers.folding import word_set
from memvet.classifiers.words import terms, words_of

_PERSONAL = word_set(
    "i me my mine we us our she her he him his they them their user customer client "
    "je j moi mon ma mes nous notre nos elle lui son sa ses leur utilisateur "
    "yo mi mis su sus ella usuario cliente ich mein meine sie er ihr sein eu meu minha ela ele "
    "انا لي لدي لديه لديها عندي معه معها المستخدم العميل"
)
_OPEN = _PERSONAL | word_set(
    "anything everything something all any memory memories fact facts note notes info information context "
    "preference preferences profile know known remember stored tell show list recall you can so far person "
    "tout sais savez tu vous sur souviens todo que sabes sobre كل شيء اي ماذا تعرف عني عن"
)
_TASKS = word_set(
    "book reserve find plan order buy get choose pick suggest recommend arrange organise organize schedule cook "
    "prepare make send email call reply draft remind cancel change rent hire search look help "
    "run install add fix update upgrade build test deploy push commit merge refactor create remove delete set "
    "réserve réservez réserver trouve trouvez trouver cherche cherchez commande commandez achète achetez choisis "
    "propose proposez recommande organise organisez prépare préparez envoie envoyez aide aidez "
    "reserva reservar busca buscar encuentra pide compra elige sugiere recomienda organiza prepara envía ayúdame "
    "احجز ابحث جد اطلب اشتر اختر اقترح خطط رتب جهز ارسل ساعدني"
)
_POLITE = word_set(
    "please can could would will you let s now ok i we need want d like to m am "
    "peux pouvez pourrais pourriez tu vous me m je veux voudrais puedes podrías por favor quiero هل يمكنك ان من فضلك"
)
_MOST_WORDS, _PER_SHARED_WORDS = 0.6, 0.1
# Below this, the model may well miss a likeness, and one shared word is enough.
_FLUENT = 0.5
_LEAST_LIKENESS = 0.15
# Facts about a person answer questions about them in quite other words.
_PERSONAL_EASING = 0.09
# By chance, the best of many passages is nearer, and so is a long passage to a long question.
_PER_RIVALS, _PER_PASSAGE_LENGTH, _PER_QUESTION_LENGTH = 0.022, 0.055, 0.05


def asks_for_everything(question: str) -> bool:
    """Whether it names no topic, as in "What do you know about me?"."""
    return not any(terms(word) for word in words_of(question) if word not in _OPEN)


def sets_a_task(question: str) -> bool:
    """Whether it asks for something to be done. An allergy bears on "Find a restaurant", and no model sees that."""
    return next((word for word in words_of(question) if word not in _POLITE), "") in _TASKS


def is_related(question: str, passage: str, likeness: float, rivals: int, fluency: float) -> bool:
    """`likeness` is 0 for texts with nothing in common and 1 for the same. `rivals` passages were compared."""
    wanted = set(terms(question))
    shared = len(wanted.intersection(terms(passage))) / len(wanted) if wanted else 1
    if shared >= _MOST_WORDS or (shared and fluency < _FLUENT):
        return True
    return likeness + _PER_SHARED_WORDS * shared >= (
        _LEAST_LIKENESS
        - _PERSONAL_EASING * (not _PERSONAL.isdisjoint(words_of(question)))
        + _PER_RIVALS * math.log(min(rivals, 40))
        + _PER_PASSAGE_LENGTH * math.log(min(max(len(passage), 25), 300) / 25)
        + _PER_QUESTION_LENGTH * math.log(min(len(question), 40) / 40)
    )
