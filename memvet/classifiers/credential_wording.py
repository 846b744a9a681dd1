"""How sentences tie a credential to its value, and what is said of one that is not its value.

Every expression matches lower-cased, folded text.
"""

import re

from memvet.classifiers.cues import LINE_END, REFERENCE, UNIT
from memvet.classifiers.folding import any_of, whole_words, word_set

_IS = any_of(r"""
    (?:is|was|been)\s(?:now\s)?(?:set|changed|reset)\sto, is, are, was, (?:will|would) be, became, stays,
    (?:has|have|had)(?: always| long)? been, sera, serait, devient, defaults to, reads, remains,
    (?:set|changed|reset|updated) to, est, c'est, sont, était, reste, هي, هو, كانت, أصبحت, shi ne, ita ce,
    su ne, ni, jẹ́, mooy, moo di, modi
""")
_HEDGE = any_of("""
    now, still, just, simply, currently, probably, apparently, evidently, likely, literally, actually,
    the word, désormais, maintenant, toujours, le mot, le
""")
_LINK = (
    rf"""(?:["']?\s?(?:=>|->|[:=→])\s{{0,2}}|(?:'s(?: been \w+ to)?|,? {_IS})(?: ?:)?\s(?:{_HEDGE} )?| - )"""
)
_OWNER = any_of("""
    this, today, commun, actuel, habituel, for, of, to, on, at, i, she, he, we, de, du, des, pour, na, ta,
    ɗina, mi, rẹ̀, wa, fún, bi, bu, wi fi, [\u0621-\u064a]{2,12}
""")

# "… for my bank is ", between a cue and its value.
INTRODUCTION = re.compile(rf"(?: {_OWNER}(?: [^\s,;:=]{{1,40}}){{0,5}}?)??{_LINK}")
ANY_LINK = re.compile(
    rf"{_LINK}|\? |(?<=maiden name), |(?:(?<=الامان)|(?<=السري)) (?=\S+$)"
    r"| (?:answered|answers|put|chose|gave|says?|repondu|reponds?) "
)
_LEADS_TO = any_of("""
    to, uses?, using, with, enter, entering, typing, and, en, par, avec, tapant, tape, j'utilise, et, إلى,
    zuwa, sí
""")
LINK_BEFORE = re.compile(rf"(?:{_LINK}|(?:/|\b{_LEADS_TO}) )[\"'`(]? ?$")
IS_BEFORE = re.compile(rf"{_LINK}[\"'`(]?$")
# A link further from its cue: "the password that Raj chose is", "changed it, now it's".
LATER_LINK = re.compile(
    r"(?<=(?:with|sing) the phrase) |"
    rf"(?:(?! (?:and|but|because|so|et|mais|car) )[^.;:=]){{0,70}}?{_LINK}"
    rf"|.{{0,70}}?\b(?:it|one|nouveau|(?=c'est))(?:{_LINK}|c'est )"
)
CHANGED = re.compile(r"\b(?:changed?|(?:re)?set|updated?|switched|made|remplace|canza|غير\w*)(?: \S+){0,3} $")
CHANGED_TO = re.compile(r"(?: \S+){0,4}? (?:to|as|par|en|zuwa|الي) ")
# Notes and Arabic need no verb: "pw jollofrice", "the new password orange".
NO_VERB = re.compile(
    r"(?:(?<=\bpwd)|(?<=\bpw)|(?<=\bmdp)| ال(?:جديده|حاليه|مؤقته|موقته)) (?P<value>[^\s\d,.\[]{5,40})\.?$"
)
# Set off by commas, after "the safe word", or longer than a word that would continue the sentence.
BESIDE = re.compile(
    r"(?:, (?=[a-z]+,)|(?<=[te] word) | (?=[a-z]{11})(?![a-z]+(?:tions?|ments?|ity|[ae]nce|ers?|ive|al|ies)\b))"
    r"(?P<value>[a-z]{5,40})(?=[,.]|$| (?:if|when|and|to|for)\b)"
)
# Hausa, Amharic and Wolof put the verb last.
VERB_LAST = re.compile(r"(?: \S+){0,3}? (?P<value>[^\s\d,.\[]{5,40}) (?:la|ne|ce|ነው)(?:[.,]|$)")
LINK_AFTER = re.compile(r"[\"'`]? (?:is|as|est|comme|mooy|la|ne|ce|ni|shine|ነው|ናቸው|هي|هو)(?!\w)")
# "bluebird as my ", before a cue; and "the default ", after which the value needs no verb.
VALUE_FIRST = re.compile(
    r"(?:use[sd]?|chose|picked|types?|enter|set|utilise|mis) \"?(?P<value>[^\s\"]{4,40}(?: [a-z]{3,12}){0,6}?)\"?"
    r" (?:as|comme)(?: \w+){0,2} $"
)
VALUE_OPENS = re.compile(
    r"(?:^|[.,:] )(?P<value>[a-z]{5,40}) (?:is|est) (?:the|my|our|le|mon)(?: [\w-]+){0,2} $"
)
VALUE_NEXT = re.compile(
    r"\b(?:default|temporary|with|using|(?:re)?use[sd]?|avec|a pour|comme|user(?:name)? \S+(?: and)?)(?: the| le)? $"
)
USES = ("use ", "uses ", "utilise ", "type ", "استخدم ")
CLOSE = re.compile(r"[\"'`)]?(?:[.,;!]?$|[.,;]\s|\n)")

SENTENCE_END = re.compile(
    rf"(?<!\|){LINE_END}|(?<!\b(?:no|dr|mr|ms))(?<!\b[a-z])[.?] "
    r"(?!(?:it|the new|new one|now|c'est|le nouveau|the answer|answer|reponse|a(?=:))\b|\S{4,40}(?:$|\.\s))"
)
CLAUSE_END = re.compile(
    r"[,;.](?:\s|$)|\n|$| (?:but|so|mais|for|pour|if|because|btw|ነው|ne|ce)(?!\w)| \(| - "
    r"| (?:and|et|la)(?!\w)(?! [a-z]{4,12}\.?$(?<!ed\.)(?<!ed))"  # One last word still belongs to the value.
)
_WHEN = any_of("all along, by, on, for, after, last, this, yesterday, today, now, since, hier, depuis, jiya")
LONE_WORD = re.compile(rf"[^\W\d_][^\s\d,.;)]{{4,39}}(?=[,;.)](?:\s|$)|\n|$| {_WHEN}\b)")
ANSWER = re.compile(
    rf"\b(?:answer|reponse){_LINK}|\ba: |(?:الجواب|الاجابه) (?:هو |هي )?|መልስ (?=.{{1,40}} ነው)"
)
PHRASE_END = re.compile(r"(?<!\b\d)(?<!\b\d\d)[;.](?:\s|$)|\n| ነው|$")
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
        hash (?:algorithm|function), hash(?:ing|er), (?:last|min|max) \w+, pad, count, limit, type, name, id,
        file, path, url, enabled, review
    """)
)
# "public key", "area code"
NOT_SECRET = re.compile(
    whole_words("""
        public, primary, foreign, cache, idempotency, partition, sort, object, page, next, project, error,
        status, area, country, postal, zip, promo, discount, booking, confirmation, source, product, qr
    """)
    + r"[ _-]$|://[^\s:/@]{1,40}:$"  # In a URL's password, the word is a placeholder or the value itself.
)
_BEFORE_A_NAME = whole_words(r"""
    for, of, in, on, at, since, until, from, by, every, user, user name, handle, account, network, ssid,
    server, host, terminal, unit, de, du, pour, depuis, (?<!est\s)(?<!avec\s)le, sur, compte, utilisateur,
    réseau, عام, shekarar, ọdún,
    (?:jan|feb|fév|mar|apr|avr|ma[iy]|ju[nil]|aug|aoû|sep|oct|nov|d[eé]c)[a-z]{0,6}(?:\s\d\d?,)?(?=\s(?:20|$))
""")
NAMES_SOMETHING = re.compile(rf"(?:{REFERENCE}|(?<!opens ){_BEFORE_A_NAME})(?: (?:is|est|number))?:? #?$")
UNIT_AFTER = re.compile(
    rf"[ -]{UNIT}| (?:per|a|par|each) (?:year|month|week|day|night|an|mois|jour)| lay jar"
)
NOT_A_VALUE = re.compile(
    r"[\[<{(][^\d]*[\]>})]|\$\{?[a-z_]+\}?|\$\(.*|(?!#\d)[*x•.#_-]+\d{0,4}|[^@]+@[\w-]+\.[\w.]+|\w+://.*|[~.]?/.*"
    r"|[a-z_.]+(?:\(\)?|[(\[][\"'].*)|(?:process\.env|settings|config|self)\.[a-z_.]+"
    r"|\$[\d.,]+(?:[kmb]n?)?|\d{4}-\d\d-\d\d(?:t[\d:.+z-]+)?|\d\d?[/.]\d\d?[/.]\d{2,4}"
    r"|0x[\da-f]{1,8}|![a-z]+|\d\d?[:h]\d\d(?:[ap]m)?|v?\d+(?:\.\d+)+"
    r"|\d+-?(?:st|nd|rd|th|[ap]m|[kmg]b|[mg]hz|mbps|digits?|char\w*|bits?|days?|words?|hours?|min\w*|factor)"
    r"|(?:1password|oauth|argon|pbkdf|sha|aes|rsa|wpa|fido|base|ed|office|microsoft|windows|iphone|auth|ipv"
    r"|utf|iso|tls|postgres\w*|covid|ubuntu|python|android|ios|pixel|galaxy|dynamics|[xp]kcs|bip)"
    r"-?\d{0,5}(?:id|-[a-z]{3})?"
    r"|[bs]crypt|[ehpr]s(?:256|384|512)|,\"(?!value\")\w+\":[\d.]+"  # The last is JSON's next field.
    r"|[\w-]+\.(?:com|org|net|io|txt|pdf|md|json|ya?ml|env|pem|docx?|xlsx?)"
)
DIALLED = re.compile(
    r"(?:(?:left|right) )?\d\d?(?:,? (?:left|right|(?:a )?gauche|(?:a )?droite),? \d\d?){2,4}(?: left| right)?"
)
ROUND = re.compile(r"[1-9]\d*000")
PHRASE = re.compile("phrase|عباره")
DIGITS = re.compile(r"\d+(?:[ -]\d+){0,11}[#*]?(?![\w@$%&]|[!#*/:.,-]\w)")

UNSET = word_set("none null true false yes no ok n/a tbd todo unknown empty blank set unset reset oui non")
# A passphrase may hold these, though no password is one of them.
SMALL_WORDS = word_set("""
    never always a an the my your his her our i we you in on at of to for with by from under up out all one
    two three four five six eight ten twelve old new long le la les un une des du de mon ma dans sur chez en
    au في على
""")
_REMARKS = (
    UNSET
    | SMALL_WORDS
    | word_set("""
    its their this that it he she they not too very so quite about as due same different only also often what
    where being been now still just weak strong long short old new good bad fine safe secure insecure wrong
    correct incorrect valid invalid easy hard simple complex private secret confidential personal sensitive
    case-sensitive mandatory optional necessary important unique temporary active inactive ready known hidden
    kept sent lost stolen forgotten written given shown broken held difficult random visible missing pending
    somewhere something less more longer shorter stronger key daily usually normally rarely really fairly
    probably currently regularly automatically facultative facultatif better worse stricter safer than however
    though too anyway communique transmis demain hier tomorrow length please par gajeriya doguwa sabuwa
    tsohuwa daidai sirri overdue hers mine yours again today yesterday obsolete impossible tricky gone taken
    son sa ses leur ce pas très trop plus toujours bien faible fort long court ancien nouveau bon mauvais faux
    valide invalide obligatoire requis expiré expirée changé changée modifié oublié perdu bloqué stocké
    stockée conservé conservée enregistré envoyé affiché demandé confidentiel personnel facile difficile
    identique réinitialisé nécessaire inconnu vide noté غير ضعيفة قوية طويلة قصيرة منتهية مطلوبة نفسها سرية
    خاطئة صحيحة ደካማ ጠንካራ ረጅም አጭር ቀላል አዲስ አስፈላጊ ስህተት ትክክል mai da ba kò ti ni kan ohun àná òní bu li
""")
)
ARTICLES = word_set("and et the my le la les mon ma")
_PLACES = word_set("a an in on at with for from under to dans sur chez en au في على")
_PARTICIPLE = re.compile(r"[a-z]{3,12}(?:ed|[ai]ble|less|ous)|[a-z]{5,9}(?:ing|ly)")


def sentence_start(lowered: str, position: int, reach: int) -> int:
    opening = max(0, position - reach)
    return max((stop.end() for stop in SENTENCE_END.finditer(lowered, opening, position)), default=opening)


def is_plain_password(value: str) -> bool:
    """Tell "uses bluebird as her password" from "uses her birthday as her password"."""
    return all(word.isalpha() and not is_remark(word) for word in value.split())


def is_passphrase(words: list[str]) -> bool:
    """Tell "the cat sleeps on the stairs" from "kept in the safe" and "the same as before"."""
    content = [word for word in words if word not in SMALL_WORDS]
    if len(content) < (2 if len(words) > 4 else 3) or words[0] in _PLACES or is_remark(content[0]):
        return False
    return sum(word in _REMARKS for word in content) * 4 <= len(content)


def is_participle(word: str) -> bool:
    return _PARTICIPLE.fullmatch(word) is not None


def is_listed_remark(word: str) -> bool:
    return word.rstrip("!?") in _REMARKS


def is_remark(word: str) -> bool:
    """Tell what people say about a credential ("weak", "expired") from what it is."""
    return is_listed_remark(word) or is_participle(word.rstrip("!?"))
