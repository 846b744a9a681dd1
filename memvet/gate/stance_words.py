"""The words by which `stance` reads a statement, as they are once lower-cased and stripped of accents."""

_ENDINGS = ("ing", "ed", "er", "e")
_IRREGULAR = {
    "has": "have",
    "got": "have",
    "goes": "go",
    "using": "use",
    "children": "child",
    "kids": "child",
    "favourite": "favorite",
    "colour": "color",
    "bois": "boit",
    "peux": "peut",
    "veux": "veut",
}


def stem(word: str) -> str:
    """Crude, and the same for English and French: it only has to make a word's forms meet."""
    word = _IRREGULAR.get(word, word)
    if len(word) <= 3 or not word.isalpha():
        return word
    word = word if word.endswith("ss") else word.removesuffix("s")
    if word.endswith(_ENDINGS):
        cut = 3 if word[-1] == "g" else 2 if word[-2] == "e" else 1
        word = word[:-cut] if len(word) > cut + 2 else word
    return word[:-1] if word[-1] == word[-2] else word[:-1] + "i" if word[-1] == "y" else word


def words(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


def _stems(listing: str) -> frozenset[str]:
    return frozenset(map(stem, listing.split()))


# English, French, Hausa, Yoruba, Wolof and Arabic. Denials of several words are joined into `not` first.
DENIALS = words("not no never non stopped quit without sans daina kii dul لا لم ليس ليست لن")
FILLERS = words(
    "a an the i m my me he she they his her their user users s do does did is are am was be been will to of "
    "in on at for with can any more some anymore longer now currently still really also always usually strongly "
    "very much all actually update correction "
    "le la les l un une de d des du je j il elle est suis mon ma mes son sa ses se en au aux par pour avec "
    "maintenant desormais toujours vraiment beaucoup tout utilisateur "
    "yana tana ina يعد تعد"
)
# Where the main clause ends. What follows explains it, or is another statement.
JOINTS = words("but because since although though so mais car parce depuis puisque")
# A clause that begins with one of these only sets the scene.
OPENERS = words("as since after from depuis apres")

LIKE = stem("like")
PREFERS = _stems("prefer preferred prefere")
LIKES = PREFERS | _stems("like love enjoy aime adore apprecie")
# Each reads as the denial of another word.
OPPOSITES = {
    stem(word): stem(opposite)
    for opposite, listing in {
        "like": "dislike hate detest avoid evite",
        "available": "unavailable",
        "disponible": "indisponible",
        "enabled": "disabled",
        "active": "inactive desactive",
        "actif": "inactif",
        "allowed": "forbidden prohibited banned",
        "autorise": "interdit",
        "accept": "refuse decline",
        "approved": "rejected",
        "open": "closed",
        "ouvert": "ferme",
        "married": "unmarried divorced",
        "employed": "unemployed",
        "subscribed": "unsubscribed",
        "required": "optional",
        "able": "unable",
        "paid": "unpaid",
    }.items()
    for word in listing.split()
}

# Of each of these a person prefers one. After the bar stand the words that only name the choice.
_CHOICES = {
    "seat": "aisle window middle couloir hublot | seat sit siege place cote",
    "time": "morning afternoon evening night matin soir nuit |",
    "channel": "email phone sms whatsapp courriel telephone | contact contacted reached by call etre",
    "cabin": "economy business economique affaires | class classe cabin fly",
    "drink": "tea coffee | drink",
    "payment": "cash card especes carte | pay paying payer by",
    "length": "short long detailed courte longue detaillee |",
    "tone": "formal informal formel informel | tone ton",
    "theme": "dark light sombre clair | mode theme",
    "units": "metric imperial celsius fahrenheit | units",
    "language": "english french arabic hausa yoruba amharic wolof anglais francais arabe | speak language",
}
CHOICE_OF = {option: name for name, line in _CHOICES.items() for option in _stems(line.partition("|")[0])}
CHOICE_WORDS = {name: _stems(line.replace("|", "")) for name, line in _CHOICES.items()}
NAME_A_CHOICE = _stems(" ".join(line.partition("|")[2] for line in _CHOICES.values()))
RATHER_THAN = _stems("over rather instead than plutot qu que")

# "Lives in Lyon in winter" leaves room for another home.
OCCASIONS = _stems(
    "summer winter spring autumn week weekend weekday monday tuesday wednesday thursday friday saturday sunday "
    "ete hiver printemps automne semaine lundi mardi mercredi jeudi vendredi samedi dimanche"
)
NUMBERS = {
    word: str(number)
    for listing in ("one two three four five six", "one deux trois quatre cinq six")
    for number, word in enumerate(listing.split(), 1)
}


def sense(word: str) -> tuple[str, bool]:
    """A word's stem, if it has one, and whether it denies."""
    if word in DENIALS:
        return "", True
    root = NUMBERS.get(word) or stem(word)
    return OPPOSITES.get(root, root), root in OPPOSITES
