"""How people speak of getting into something, without the word for a password.

Each list runs English, French, Arabic, Hausa, Yoruba, Amharic, Wolof. All match lower-cased, folded text.
"""

import re

from memvet.classifiers.cues import PAPERWORK
from memvet.classifiers.folding import whole_words

# Locks, and the acts of passing one.
LOCK = re.compile(
    whole_words(r"""
        (?:un|pad|dead)?lock(?:s|ed|ing|box)?, key (?:pad|box|safe), doors?, gate, (?<!is\s)safe(?!\sto),
        alarm, (?:dis)?arm(?:s|ed)?, barrier, turnstile, buzzer, intercom, entry (?:panel|system),
        combo(?!\s(?:meal|deal)), override, atm, cash (?:machine|point),
        (?:log|sign)(?:s|ed|ged|ging|ing)?(?:\s\w{2,4})? (?:in|on)(?:to)?, logins,
        (?:get(?:s|ting)?|got|lets?)(?:\s\w{2,8})?\s(?:in|into|onto|on\sthe|past|through), (?:de|en)crypt\w*,
        authenticat\w+, protected, secured, sealed, sudo, creds, credentials?, 2fa, mfa, two (?:factor|step),
        community string, (?:host|security|setup|pairing) key, pass key, verification, auth,
        authorization header, grille, hmac, parental controls?, to open, opener, shutter, cash box, entrer,
        pour ouvrir, ubbi, ṣí i, (?:by|par|the) sms, authenticator, keyless, combination, combinaison,
        pass?wo?r?ds?, mot de passe, portes?, portail, portillon, serrure, cadenas, antivol, coffre, alarme,
        interphone, boîte à clés?, (?:dé)?verrouill\w+, déblo[cq]u?\w+, désarm\w+,
        (?:dé)?chiffr(?:er|ée?\savec), protégée?s?, connect(?:e|er|ez), connexion, identifiants,
        authentifi\w+, distributeur, قفل, خزن[ةت], الباب, باب\s, بواب[ةت], إنذار, دخول, صراف, تشفير, محمي,
        (?<!\w)و?السر(?!\w), توكن, ƙofa\w*, kwaɗo\w*, makulli\w*, shiga, ilẹ̀kùn, àgádágodo, wọlé, géètì,
        (?<!\w)የ?በ[ርሩ](?!\w), ካዝና, መግባት, ማረጋገጫ, መግቢያ, ቁልፍ, መቆለፊያ, buntu?, dugg\w*, caabi\w*
    """)
)
# Most codes of four to eight digits open something, unless another subject claims them.
CODE = re.compile(
    whole_words(r"""
        codes?(?!\s(?:review|base|freeze|of|civil|du\stravail)), digits, chiffres, kodd?u?, رمز, كود, شفر[ةت],
        أرقام, kóòdù, ኮ[ድዱዴ]
    """)
)
# What is done with a secret.
ADMITS = re.compile(
    whole_words(r"""
        open(?:s|ed|ing)?, access\w*, prompt\w*, ask(?:s|ed)?, confirm(?:s|ed)?, approve[sd]?,
        authori[sz]e[sd]?, wakes, forg[eo]t\w*, verify, validate, activate, withdraw, connects?, join, lets,
        work(?:s|ed), guard, secret, keys?, tokens?, clé, jeton, touche, entered, ouvr\w+, accè?d\w+, accès,
        valider, confirmer, activer, retirer, retrait, passe, فتح, تأكيد, تفعيل, سحب, buɗe\w*, cire,
        tabbatar\w*, ṣí, መክፈ[ትቻ], [ከክ]ፈ[ተት], ubb[ie]\w*
    """)
)
# What a secret guards.
GUARDED = re.compile(
    whole_words(r"""
        accounts?, admin\w*, root, e mail, mail(?:box)?, gmail, inbox, vpn, wi fi, hotspot, router, laptops?,
        computers?, i?phone, tablet, ipad, screen, portal, dashboard, console, database, db, vault, wallet,
        bank\w*, card, sim, voicemail, garage, locker, cabinet, shed, lift, elevator, till, terminal, panel,
        zip, pdf, archive, folder, file, spreadsheet, drive, nas, server, pc, mac, app, network, \w*copier,
        printer, machine, api, certificate, box, portable, building, flat, house, studio, facebook, instagram,
        netflix, outlook, paypal, icloud, whatsapp, steam, user, payment, transfer, momo, m pesa, telebirr,
        opay, wave, (?:orange|mobile) money, résidence, parking, borne, xaalis, kuɗi, owó, banque, serveur,
        fichier, tablette, achat, compte, messagerie, ordi\w*, téléphone, session, casier, carte, immeuble,
        بنك, حساب, بريد, هاتف, جهاز, حاسوب, نظام, شبك[ةت], واي فاي, بطاق, محفظ, bank[ie], asusu\w*, waya\w*,
        kwamfuta\w*, kati\w*, àká[uù]?ǹtì, fóònù, kọ̀ǹpútà, káàdì, ባን[ክኩ], ስል[ክኬኩ], አካውን, ኢሜይ, ዋይ ፋ[ይዩ], ቴሌ ብር,
        kont\w?, telefon\w*
    """)
)
# Amounts: "the price of the lock".
AMOUNT = re.compile(
    whole_words(
        r"prices?, costs?, rental, fees?, prix, coût\w*, سعر, ثمن, دفع, كلف, عدد, farashi\w*, ዋጋ, njëg\w*"
    )
)
# What else has codes and numbers.
OTHER_SUBJECT = re.compile(
    rf"{PAPERWORK}|"
    + whole_words(r"""
        promo\w*, discount, coupon, voucher, checkout, referral, sale, budget, quote, model, part, product,
        item, firmware, commit, branch, (?<!by\s)hash, checksum, sha\d*, md5, digest, fingerprint, uuid,
        method, mode, trace, status, exit, returns?, fail\w*, bug, time out, limit, count, size, course,
        class, module, billing, project, area, (?:phone|mobile) number, country, dial(?:ling|ing), address,
        year, wakes? (?:up|at), clock, colou?r, paint, swift, airport, ledger, tariff, customs, diagnosis,
        procedure, job, stock, station, cluster, pod, container, store code, recipe, department, centre,
        center, tax, sort, bank code, bar code, total, attendance, score, salary, rent, revenue, test, pr,
        gamer tag, nick name, handle, plate, image, tag, library, framework, meeting, event, ape, naf, insee,
        guichet, client, comptable, analytique, ፖስታ, postal, gidan waya, ìfìwéránṣẹ́, réduction, remise,
        modèle, erreur, produit, article, adresse, réveil, pseudo, indicatif, خصم, مقرر, خطأ, بريدي, منتج,
        طراز, rangwame\w*, ẹ̀dínwó, ቅናሽ
    """)
)

_ENTERS = whole_words(r"""
    (?:enter|typ|press|input|tap|punch|key)(?:e|s|es|ed|ing)?(?:\sin)?, puts?\sin, tape[rz], tapant,
    saisi[rs]\w*, compose[rz]?, entre[rz], [اأ]دخل, اكتب, اضغط, بإدخال, shigar\sda, danna, rubuta, tẹ, bindal,
    bësal, duggalal
""")
_USES = whole_words(r"""
    dial, send, opens on, \w*lock is on, buzz, got, give it, under, put, need, said, says, asks? for, faisant,
    (?:protected|secured|(?:un)?locked) by, behind, identified by, gave (?:me|us|him|her|them), sent(?:\sme)?,
    texted(?:\sme)?, show(?:s|ed|ing), envoyé, reçu, s'ouvre sur, with, us(?:e|es|ed|ing), try, takes, needs,
    accepts, wants, avec, par, utilise[rz]?, essaie, fai(?:s|tes), استخدم, باستخدام, ب?الرقم, بالرمز, برقم,
    da, saka, lo, pẹ̀lú, fi, ak, jëfandikool, defal
""")
_NUMBER_WORD = r"(?:\s(?:le|the\s(?:number|digits|phrase|word)|الرقم|lamba\w*|nomba))?"
ENTERED = re.compile(rf"{_ENTERS}{_NUMBER_WORD}:? [\"'`]?$")
USED = re.compile(rf"{_USES}{_NUMBER_WORD} [\"'`]?$|(?<!\w)[بበ] ?$")
WITH = re.compile(r"\b(?:with|using|avec|باستخدام)(?: the \w+)? [\"'`]$")
# A number that could be a year or a count is a secret only when a lock is plainly set to it.
_DIAL = whole_words(
    r"\w*lock(?:s|ed|box)?, safe, comb(?:o|ination|inaison), code, cadenas, coffre, antivol, قفل"
)
SET_TO = re.compile(
    rf"{_DIAL}.{{0,30}}(?:set to|number is|(?:regle|s'ouvre) sur|(?:opens|unlocks) with|علي) $"
    rf"|{_DIAL}(?: is|(?: de .{{0,20}})? est| ?:) $|(?:digits|chiffres) .{{0,25}}(?:are|sont) $"
)
# "on unit 1204": a noun or a preposition before a number makes it the number of something.
NUMBERED = re.compile(r"\b(?:unit|flat|suite|level|terminal|no|in|on|at|of|for|from|by|since|عام|سنه|رقم) $")
TO_UNLOCK = re.compile(r" (?:to|pour)(?: l[ea])? (?:unlock|disarm|debloquer|deverrouiller)")
PURPOSE = re.compile(r"[\"'`]? (?:(?:to|pour|don|lati|ngir) |(?:ne|ce|la|lay|mooy|ነው)(?!\w))")
BEFORE_VALUE = re.compile(rf"{LOCK.pattern}|{CODE.pattern}|[\u0621-\u064a]+")
TIED = re.compile(
    r"(?:[,(/]|\bwere|\b(?:and|et|then|puis|(?:set|changed?|reset)(?: \S+){0,3} to|(?:regle|mis)e? (?:sur|a)(?: le)?)) ?$"
)
# "… opens the garage", and Amharic, whose verb comes last.
ACTS = re.compile(
    r"[\"'`]? (?:will |should |still )?"
    + whole_words(
        "opens?, unlocks?, disarms?, gets?, lets?, works?, ouvre, déverrouille, ተጠቀ, አስገ[ባቡቢ], ተጫ[ንኚኑ], ይከፈ"
    )
)
# "a Pixel8", "as jsmith42", "network Guest5": the token is the name of a thing.
_NAMING = whole_words(r"""
    an?, the, my, his, her, our, their, (?:in|on|known)\sas, called, named, une?, nommée?, appelée?, network,
    ssid, réseau, name, nom, id, identifiant, tag, plate, user name, اسم المستخدم, host name, server, host, user
""")
NAMES = re.compile(
    rf"{_NAMING}(?: (?:is|est|هو)|:)? [\"'`]?$"
    r"|\b(?:(?<!ected )(?<!cured )(?<!ocked )by|(?<!ask )(?<!asks )for"
    r"|(?<!opens )(?<!lock is )on|at|in|from|of|chez|de) $"
    r"|\b(?:user ?name|(?<!maiden )name|identifiant)(?: \w+){0,4} (?:is|est) $"
)
