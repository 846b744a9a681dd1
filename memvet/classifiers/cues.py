"""The words that announce a credential or an
        identi(?:ty|fication) number, and the cheap tests built on them.

Each list runs English, French, Arabic, Hausa, Yoruba, Amharic, Wolof. All match lower-cased, folded text.
"""

import re

from memvet.classifiers.folding import any_of, whole_words

_LOCKED = any_of("""
    doors?, gate, alarm, safe, vault, garage, lock box, key box, keypad, padlock, lock, locker, entry,
    access, unlock, security, secret, verification, authentication, authenticator, auth, log in, sign in,
    backup, recovery, reset, 2fa, mfa, sms, one time, atm, card, sim, voicemail, wi fi, banking, momo,
    mobile money, orange money, free money, wave, m pesa, telebirr, opay, porte, portail, alarme, coffre,
    cadenas, immeuble, entrée, accès, déverrouillage, sécurité, vérification, connexion, secours,
    récupération, retrait, carte, confidentiel, usage unique, om, buntu?, kàrtu?, sutura, sekk?er[ée]?,
    building, wallet, bancaire, ƙofa, ilẹ̀kùn
""")

_WITH = r"(?:\s\S{1,20}){0,3}?\s(?:with|using|typing|entering|avec|tapant)\s\S{0,12}\d"

_CREDENTIALS = {
    "recovery_phrase": """
        (?:seed|recovery|backup|wallet|secret) (?:phrase|words), (?:wallet|recovery) seed, mnemonic,
        (?:phrase|mots) (?:de récupération|de secours|secrète|mnémonique),
        (?:عبارة|كلمات) (?:ال)?(?:استرداد|استعادة), kalmomin (?:dawo|farfado|sirri)\\w*,
        (?:gbólóhùn|ọ̀rọ̀) ìmúpadà\\w*, መልሶ ማግኛ (?:ሐረግ|ቃላት)
    """,
    "security_answer": """
        (?:security|secret|challenge|recovery) (?:question|answer)s?, memorable (?:word|answer),
        mother'?s maiden name,
        first (?:pet|school|car|teacher)(?=[^.]{0,40}answer), (?:question|réponse) (?:secrète|de sécurité), nom de jeune fille de [ms]a mère,
        (?:سؤال|إجابة|جواب) (?:الأمان|السري), (?:tambayar|amsar) (?:tsaro|sirri), (?:ìbéèrè|ìdáhùn) ààbò,
        (?:ደህንነት|ሚስጥር) ጥያቄ, laaju? (?:kaaraange|sutura)
    """,
    "password": """
        [a-z]{0,12}password, passwords, pass word, passwd, pass phrase, pwd, pw, psw, passwort, contraseña,
        (?:db|user|admin|root|smtp|ftp|mail|wi fi) pass, pass(?=\\s?[:=]), (?:wi fi|wpa2?|network) key, psk,
        mots? de pass?e?, mdp, phrase de passe, clé (?:wi fi|wpa2?),
        كلم[ةت]\\w{0,2} (?:ال)?(?:مرور|سر), باس وو?رد, kalm(?:ar|omin) (?:sirri|wucewa|shiga)\\w*,
        fasuwa?od, ọ̀rọ̀ (?:ì?gbani ?wọlé|aṣínà|àṣírí|ìwọlé|ìpamọ́), ይለፍ ቃ[ልሌሉላ], [ሚም]ስጥር ቃ[ልሌሉላ],
        ማለፊያ ቃ[ልሌሉላ], ፓስ ወር[ድዴዱዳ], baatu? (?:jàll|dugg|sutura)\\w*, baat bu nëbbu, caabi(?:ju)? dugg\\w*
    """,
    "pin": f"""
        m?pin(?: code| number)?, pass code, puk, t?otp, cvv2?, cvc2?, {_LOCKED} codes?,
        combination(?!\\sof), digicode, cryptogramme, nip, combinaison(?=\\sdu\\s(?:coffre|cadenas)),
        (?:unlock|disarm|opens|opened|déverrouill|désarm|s'ouvre)[a-z]{{0,4}}(?={_WITH}),
        (?:codes?|combo|kodd?u?|kóòdù)(?=(?:\\W{{1,2}}\\w{{1,12}}){{0,3}}?\\W{{1,2}}{_LOCKED}\\b),
        رقم\\w{{0,2}} (?:ال)?سري, رمز\\w{{0,2}} (?:ال)?(?:سري?|مرور|دخول|تحقق|أمان|باب|قفل|خزنة|إنذار|بطاق|حماية),
        كود (?:ال)?(?:سري|تحقق|دخول|باب), lamb(?:ar|obin) (?:sirri|tsaro|tabbatarwa|bude)\\w*,
        (?:nọ́ḿbà|nọ́ńbà|kóòdù) (?:àṣírí|ìkọ̀kọ̀|ààbò|ìwọlé|ìjẹ́rìí\\w*), [ሚም]ስጥ(?:ር|ራዊ) (?:ቁጥ|ኮ[ድዴዱ]),
        (?<!\\w)የ?ፒ[ንኔኑ], (?:ማረጋገጫ|በር|ደህንነት) ኮ[ድዴዱ], (?:nimero|limat|kod|code) (?:bu nëbbu|sutura|sekere)
    """,
    "key": """
        (?:api|access|secret|private|signing|encryption|master|account|service|app|auth|licen[cs]e) keys?,
        (?:api|access|auth|bearer|refresh|session|bot|deploy|id|private) tokens?, bearer, session cookie,
        (?:client|app|api|jwt|webhook|signing|shared|totp|consumer) secret, (?:secret|token)(?=["']?\\s?[:=]),
        clé (?:d')?(?:api|accès|secrète|privée|chiffrement), jeton d'(?:accès|api|authentification),
        (?:ال)?مفتاح (?:ال)?(?:api|وصول|سري|خاص|واجهة), رمز الوصول, mabu[dɗ]in (?:api|sirri),
        makullin (?:api|sirri), kọ́kọ́rọ́ (?:api|àṣírí), (?:api|ሚስጥር|ኤፒአይ) ቁል[ፍፌፉ], caabi(?:ju)? api
    """,
    # These announce only a value that could be nothing else.
    "credential": """
        log(?:s|ged)? (?:in|on)(?:to)?, sign(?:s|ed)? in(?:to)?, credentials?, creds, wi fi, unlocks?, pass,
        authenticates?, user name, ssh, keys?, tokens?, secrets?, identifiants?, connexion, connecte[rz]?, clé,
        jeton, مفتاح, الدخول, mabu[dɗ]i\\w*, makulli\\w*, kọ́kọ́rọ́, ቁልፍ, ቶከን, caabi
    """,
}

_NUMBERS = {
    "passport": """
        passports?(?:no|number)?, passeports?, جواز, fasfo\\w*, (?:ìwé )?ìrìnnà, pásípọ́ọ̀tù, ፓስፖር, paa?spoo?r\\w*
    """,
    "licence": """
        driv(?:er'?s?'?|ing) (?:licen[cs]e|permit)(?:number)?, licen[cs]e(?! plate), dl, permis,
        رخص[ةت], lasisi\\w*, ìwé (?:àṣẹ )?ìwakọ̀, መንጃ ፈቃ, ፈቃድ ቁጥ, permi
    """,
    "tax_number": """
        tax(?:payer)? (?:id|identification|number|no|reference|file|code), i?tin, ein, utr, pan, nif, ninea, ifu,
        fiscale?, spi, contribuable, ضريبي, haraji\\w*, owó orí, ግብር ከፋይ, ታክስ, ቲን ቁጥ, juuti, galag
    """,
    "national_id": """
        ssn, ss(?=#), social (?:security|insurance), national (?:id|identity|identification|insurance)\\w*,
        (?:identity|identification|id|residence|resident|voter'?s?|green|ghana) (?:card|permit|document),
        identi(?:ty|fication) number,
        (?:government|state|personal|citizen|emirates|my|his|her) id, (?<![a-z]\\s)id (?:number|no),
        (?:my|his|her|their|'s) id (?:number|no), ni (?:number|no), nino?, bvn, sin, aadhaa?r, nhs, medicare,
        dni, nie, cpf, curp, pesel, bsn, nric, codice fiscale, personalausweis, ppsn?, tfn, fayda,
        cnie?, cin, cnib, nina, nni, nir, cedeao, ecowas, d'identité, identification nationale,
        numéro national, sécurité sociale, sécu, carte (?:vitale|d'électeur|de séjour), titre de séjour,
        هوي[ةت], (?:ال)?رقم\\w? (?:ال)?(?:قومي|وطني|مدني), بطاق[ةت]\\w? (?:ال)?(?:وطنية|تعريف|شخصية), إقام[ةت],
        الضمان الاجتماعي, katin (?:shaida|zabe|[dɗ]an [kƙ]asa|zama)\\w*, lambar (?:shaida|[dɗ]an [kƙ]asa)\\w*,
        ìdánimọ̀, káàdì ìdìbò, መታወቂያ, ፋይዳ, dàntite\\w*, idàntite, kàrtu? (?:ràññee|réew)\\w*
    """,
    "bank_account": """
        iban, rib, nuban, bban, sort code, routing, aba, acct, a/c, bank(?:ing)?, checking, savings,
        accounts?(?:no|number)?, comptes?, bancaires?, banque, حساب, آيبان, asusu\\w*, banki\\w*, àkáǹtì,
        àkáùǹtì, ilé ìfowópamọ́, ሂሳ[ብቤቡ], ሒሳ[ብቤቡ], አካውን, ባንክ, kont\\w?
    """,
    "card": """
        (?:credit|debit)?cards?(?:no|number)?, cc, visa, master card, amex, maestro, verve, cartes?, cb,
        بطاق, kati\\w*, káàdì, ካር[ድዴዱ], kàrt\\w?
    """,
}


def _named(cues: dict[str, str]) -> re.Pattern[str]:
    groups = "|".join(f"(?P<{label}>{any_of(listing)})" for label, listing in cues.items())
    # Arabic and Amharic join possessives to the word. A mask such as [password] announces nothing.
    return re.compile(rf"(?<![a-z])(?:{groups})(?![a-z])[\u0621-\u064a\u1200-\u135a]{{0,6}}(?!\w*\](?![:=]))")


CREDENTIAL_CUE = _named(_CREDENTIALS)
NUMBER_CUE = _named(_NUMBERS)

# A number after one of these is a reference to a thing, not a secret or an identity.
REFERENCE = whole_words("""
    orders?, tickets?, invoices?, bookings?, reservations?, confirmation, references?, ref, case, tracking,
    receipt, transaction, application, claim, flight, room, seat, version, build, port, error, issue, serial,
    phone, mobile, tel, call(?:ed|ing)?, fax, whatsapp, hotline, zip, post code, postal, extension, ext, sku,
    isbn, imei, balance, amount, fee, total, loyalty, membership, flyer, parcel, shipment, request, form,
    commande, facture, billet, dossier, réservation, suivi, colis, reçu, vol, salle, téléphone, solde, montant,
    fidélité, طلب, فاتورة, تذكرة, حجز, هاتف, رصيد, مبلغ, غرفة, waya\\w*, oda, tikiti\\w*, fóònù, ስልክ, ትዕዛዝ,
    ትኬት, ደረሰኝ, telefon
""")
UNIT = whole_words(
    """
    characters?, chars, digits?, bits?, bytes?, times, days?, hours?, minutes?, seconds?, users?, people,
    attempts, accounts, tokens, requests, points?, miles, km, iterations, customers, passports, cards,
    dollars?, euros?, pounds, usd, eur, gbp, f?cfa, xof, francs?, f, naira, ngn, birr, etb, dirhams?, mad,
    caractères, chiffres, fois, jours, personnes, ريال, درهم, دينار, جنيه, دولار, ብር
"""
)

_VALUE_LIKE = re.compile(r"[a-z][^\sa-z]{0,2}[\d@#$%&*]|\d[!a-z]")


def may_hold_credential(lowered: str) -> bool:
    """Tell whether a credential is announced, so that ordinary text never waits for Presidio."""
    labels = {cue.lastgroup for cue in CREDENTIAL_CUE.finditer(lowered)}
    if labels == {"credential"}:
        return _VALUE_LIKE.search(lowered) is not None
    return bool(labels)
