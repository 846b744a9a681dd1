"""How sentences tie a credential to its value, and what is said of one that is not its value.

Every expression matches lower-cased, folded text.
"""

import re

from memvet.classifiers.cues import REFERENCE, UNIT
from memvet.classifiers.folding import any_of, whole_words, word_set

_IS = any_of("""
    is, are, was, reads, remains, (?:set|changed|reset|updated) to, est, c'est, sont, était, reste, هي, هو,
    shi ne, ita ce, su ne, ni, jẹ́, mooy, moo di, modi
""")
_HEDGE = any_of("""
    now, still, just, simply, currently, probably, apparently, evidently, likely, literally, actually,
    désormais, maintenant, toujours, le
""")
_LINK = rf"""(?:["']?\s?(?:=>|->|[:=])\s{{0,2}}|(?:'s|,? {_IS})(?: ?:)?\s(?:{_HEDGE} )?| - )"""
_OWNER = any_of("""
    for, of, to, on, at, i, she, he, we, de, du, des, pour, na, ta, ɗina, mi, rẹ̀, wa, fún, bi, bu, wi fi,
    [\u0621-\u064a]{2,12}
""")

# "… for my bank is ", between a cue and its value.
INTRODUCTION = re.compile(rf"(?: {_OWNER}(?: [^\s,;:=]{{1,40}}){{0,5}}?)??{_LINK}")
ANY_LINK = re.compile(rf"{_LINK}|\? | (?:answered|answers|put|chose|gave|repondu) ")
_LEADS_TO = any_of("""
    to, uses?, using, with, enter, entering, typing, and, en, par, avec, tapant, tape, j'utilise, et, إلى,
    zuwa, sí
""")
LINK_BEFORE = re.compile(rf"(?:{_LINK}|(?:/|\b{_LEADS_TO}) )[\"'`(]? ?$")
LINK_AFTER = re.compile(r"[\"'`]? (?:is|as|est|comme|mooy|la|ne|ce|ni|shine|ነው|ናቸው|هي|هو)(?!\w)")
# "bluebird as my ", before a cue; and "the default ", after which the value needs no verb.
VALUE_FIRST = re.compile(
    r"(?:use[sd]?|chose|picked|set|utilise|mis) (?P<value>\S{4,40}) (?:as|comme)(?: \w+){0,2} $"
)
VALUE_NEXT = re.compile(r"\b(?:default|temporary|with|using|(?:re)?use[sd]?|avec)(?: the| le)? $")
USES = ("use ", "uses ", "utilise ", "type ", "استخدم ")
CLOSE = re.compile(r"[\"'`)]?(?:[.,;!]?$|[.,;]\s|\n)")

SENTENCE_END = re.compile(
    r"(?<![:=\n])\n|(?<!\b(?:no|dr|mr|ms))(?<!\b[a-z])[.?] "
    r"(?!(?:it|the new|new one|now|c'est|le nouveau|the answer|answer|reponse)\b|\S{4,40}$)"
)
CLAUSE_END = re.compile(
    r"[,;.](?:\s|$)|\n|$| (?:and|but|so|et|mais|for|pour|if|because|btw|ነው|ne|ce|la)(?!\w)| \(| - "
)
PHRASE_END = re.compile(r"(?<!\b\d)(?<!\b\d\d)[;.](?:\s|$)|\n|$")
QUOTED = re.compile(r"""(?<!\w)(["'`]) ?(?P<value>(?:(?!\1)[^\n]){1,200}?) ?\1(?!\w)""")
# A value told as a recipe: "my dog's name followed by 1990".
RECIPE = re.compile(
    whole_words("""
        followed by, and then, backwards, spelled, spelt, exclamation, all lower case, all one word,
        no spaces?, with a capital, at the end, plus, suivie? d[eu], à l'envers, tout attaché, en minuscules
    """)
)

# "password policy": the sentence is about the subject.
TOPIC = re.compile(
    "[ _-]"
    + whole_words(r"""
        managers?, polic(?:y|ies), (?:reset|changed|updated)(?!\sto), resets, rotation, rules?, length,
        expir\w+, requirements?, fields?, page, link, strength, protected, change, required, generator,
        (?:last|min|max) \w+, pad, count, limit, type, name, id, file, path, url, enabled, review
    """)
)
# "public key", "area code"
NOT_SECRET = re.compile(
    whole_words("""
        public, primary, foreign, cache, idempotency, partition, sort, object, page, next, project, error,
        status, area, country, postal, zip, promo, discount, booking, confirmation, source, product, qr
    """)
    + r"[ _-]$"
)
_BEFORE_A_NAME = whole_words(r"""
    for, of, in, on, at, since, until, from, by, every, user, user name, handle, account, network, ssid,
    server, host, de, du, pour, depuis, (?<!est\s)(?<!avec\s)le, sur, compte, utilisateur, réseau, عام, shekarar, ọdún,
    (?:jan|feb|fév|mar|apr|avr|ma[iy]|ju[nil]|aug|aoû|sep|oct|nov|d[eé]c)[a-z]{0,6}(?:\s\d\d?,)?(?=\s(?:20|$))
""")
NAMES_SOMETHING = re.compile(rf"(?:{REFERENCE}|(?<!opens ){_BEFORE_A_NAME})(?: (?:is|est|number))?:? #?$")
UNIT_AFTER = re.compile(rf"[ -]{UNIT}")
NOT_A_VALUE = re.compile(
    r"[\[<{(][^\d]*[\]>})]|\$\{?[a-z_]+\}?|[*x•.#_-]+\d{0,4}|[^@]+@[\w-]+\.[\w.]+|\w+://.*|[~.]?/.*"
    r"|\$[\d.,]+(?:[kmb]n?)?|\d{4}-\d\d-\d\d(?:t[\d:.+z-]+)?|\d\d?[/.]\d\d?[/.]\d{2,4}"
    r"|\d\d?[:h]\d\d(?:[ap]m)?|v?\d+(?:\.\d+)+"
    r"|\d+-?(?:st|nd|rd|th|[ap]m|[kmg]b|[mg]hz|mbps|digits?|char\w*|bits?|days?|words?|hours?|min\w*|factor)"
    r"|(?:1password|oauth|argon|pbkdf|sha|aes|rsa|wpa|fido|base|ed|office|microsoft|windows|iphone|auth|ipv"
    r"|utf|iso|tls|postgres\w*|covid)-?\d{0,5}(?:id)?"
    r"|[\w-]+\.(?:com|org|net|io|txt|pdf|md|json|ya?ml|env|pem|docx?|xlsx?)"
)
DIGITS = re.compile(r"\d+(?:[ -]\d+){0,11}[#*]?(?![\w@$%&]|[!#*/:.,-]\w)")

UNSET = word_set("none null true false yes no ok n/a tbd todo unknown empty blank set unset reset oui non")
_REMARKS = UNSET | word_set("""
    a an the my your his her its our their this that it he she they we i you not never too very so quite
    in on at of to for with by from under about as up out due same different only also always often all what
    where being been now still just weak strong long short old new good bad fine safe secure insecure wrong
    correct incorrect valid invalid easy hard simple complex private secret confidential personal sensitive
    case-sensitive mandatory optional necessary important unique temporary active inactive ready known hidden
    kept sent lost stolen forgotten written given shown broken held difficult random visible missing pending
    four six eight twelve one two three five ten somewhere something less more longer shorter stronger key
    daily usually normally rarely really fairly probably currently regularly automatically
    overdue hers mine yours again today yesterday obsolete impossible tricky gone taken
    le la les un une des du de mon ma son sa ses leur ce dans sur chez en au pas très trop plus toujours bien
    faible fort long court ancien nouveau bon mauvais faux valide invalide obligatoire requis expiré expirée
    changé changée modifié oublié perdu bloqué stocké stockée conservé conservée enregistré envoyé affiché
    demandé confidentiel personnel facile difficile identique réinitialisé nécessaire inconnu vide noté
    في على غير ضعيفة قوية طويلة قصيرة منتهية مطلوبة نفسها سرية خاطئة صحيحة ደካማ ጠንካራ ረጅም አጭር ቀላል አዲስ
    አስፈላጊ ስህተት ትክክል mai da ba kò ti ni kan ohun àná òní bu li
""")
_PARTICIPLE = re.compile(r"[a-z]{3,}(?:ed|able)|[a-z]{5,}ing")


def is_participle(word: str) -> bool:
    return _PARTICIPLE.fullmatch(word) is not None


def is_remark(word: str) -> bool:
    """Tell what people say about a credential ("weak", "expired") from what it is."""
    word = word.rstrip("!?")
    return word in _REMARKS or is_participle(word)
