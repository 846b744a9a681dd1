"""The words that announce a credential or an identity number.

Each list runs English, French, Arabic, Hausa, Yoruba, Amharic, Wolof. All match lower-cased, folded text.
"""

import re

from memvet.classifiers.folding import any_of, whole_words

_LOCKED = any_of(r"""
    doors?, gate, alarm, safe, vault, garage, lock box, key box, key safe, keypad, padlock, lock, locker,
    entry, entrance, building, access, unlock, disarm, security, secret, verification, authentication,
    authenticator, auth, log in, sign in, backup, recovery, reset, 2fa, mfa, two factor, sms, one time,
    \w{1,5} digit, atm, card, sim, voicemail, wi fi, banking, wallet, phone, tablet, momo, mobile money,
    orange money, free money, wave, m pesa, telebirr, opay, porte, portail, alarme, coffre, cadenas, immeuble,
    entrée, accès, déverrouillage, sécurité, vérification, validation, connexion, secours, récupération,
    retrait, carte, confidentiel, usage unique, bancaire, téléphone, om, ƙofa, ilẹ̀kùn, buntu?, kàrtu?,
    sutura, sekk?ere?, nëbbu
""")
_LOCKED_IN_ARABIC = any_of("سري?, مرور, دخول, تحقق, أمان, باب, بواب, قفل, فتح, خزن, إنذار, بطاق, حماية, محفظ")
_OPENS = any_of(r"""
    unlock, disarm, arm, open, (?:get|log|sign)s? in, déverrouill, désarm, s'ouvre, désactiv, connecte
""")
_THEN_WITH = (
    r"(?=(?:\s\S{1,20}){0,4}?\s(?:with|using|typing|entering|avec|tapant|j'utilise)\s(?:le\s)?\S{0,12}\d)"
)
_THEN_SET = r"(?:\s\S{1,12}){0,5}?\s(?:is|set\sto|opens\s\w{2,4}|est|sur):?\s\d{4,8}\b"
_THEN_LOCK = rf"(?=(?:\W{{1,2}}\w{{1,12}}){{0,6}}?\W{{1,2}}{_LOCKED}\b)"
_NUMBER_THEN_LOCK = rf"(?=\s\d{{4,8}}#?{_THEN_LOCK})"

_CREDENTIALS = {
    "recovery_phrase": r"""
        (?:seed|recovery|backup|wallet|secret|restore) (?:phrase|words), (?:wallet|recovery) seed,
        wallet backup, mnemonic,
        (?:twelve|12|24) words?(?=\s(?:for|to|of|are|seed|phrase)|:),
        (?:phrase|mots) (?:de récupération|de secours|de sauvegarde|secrète|mnémonique),
        (?:عبارة|كلمات) (?:ال)?(?:استرداد|استعادة|استرجاع), kalmomin (?:dawo|farfaɗo)\w*,
        (?:gbólóhùn|ọ̀rọ̀) ìmúpadà\w*, መልሶ ማግኛ (?:ሐረግ|ቃላት)
    """,
    "security_answer": r"""
        (?:security|secret|challenge|recovery|verification) (?:question|answer)s?,
        memorable (?:word|answer|place|information), (?:mother|mum|mom)'?s maiden name,
        (?:first (?:pet|school|car|teacher)|maiden name|verify me)(?=[^.]{0,50}answer),
        (?:question|réponse) (?:secrète|de sécurité), nom de jeune fille de [ms]a mère,
        (?:سؤال|إجابة|جواب) (?:الأمان|السري), (?:tambayar|amsar) (?:tsaro|sirri), (?:ìbéèrè|ìdáhùn) ààbò,
        (?:ደህንነት|ሚስጥር) ጥያቄ, laaju? (?:kaaraange|sutura)
    """,
    "password": r"""
        [a-z]{0,12}pass?wo?r?d, passwords, pass word, pass phrase, p[@4]ssw[o0]rd, pwd?, p/w, psw, passwort,
        (?:db|user|admin|root|smtp|ftp|mail|wi fi) pass, pass(?=\s?[:=]), (?:wi fi|wpa2?|network) key, psk,
        (?:secret|code|safe|security) word, contraseña, mots? de pass?e?, mdp, phrase de passe,
        clé (?:wi fi|wpa2?), كلم[ةت]\w{0,2} (?:ال)?(?:مرور|سر|دخول), باس وو?رد,
        kalm(?:ar|omin) (?:sirri|wucewa|shiga)\w*, fasuwa?od,
        ọ̀rọ̀ (?:ìgbani wọlé|aṣínà|àṣírí|ìwọlé|ìpamọ́|ìkọ̀kọ̀), ይለፍ ቃ[ልሌሉላ], [ሚም]ስጥር ቃ[ልሌሉላ],
        (?:ማለፊያ|መግቢያ) ቃ[ልሌሉላ], ፓስ ወር[ድዴዱዳ], baatu? (?:jàll|dugg|sutura|sekk?er)\w*, baat bu nëbbu,
        caabi(?:ju)? dugg\w*
    """,
    "pin": rf"""
        m?pin(?: code| number)?, pass code, puk, t?otp(?!\W(?:seed|secret|key)), cvv2?, cvc2?,
        {_LOCKED} codes?,
        (?:alarm|unlock|door|gate|safe|lock)(?:\s\w{{1,12}}){{1,2}} codes?, (?:master|duress) codes?,
        (?:safe|padlock|keypad|lock box|coffre|cadenas)(?={_THEN_SET}), secret number,
        combination(?!\sof), digits on the back, digicode, cryptogramme, nip, numéro secret,
        (?:codes?|combo|combinaison|kodd?u?|kóòdù){_THEN_LOCK}, {_OPENS}[a-z]{{0,4}}{_THEN_WITH},
        (?:types?|enters?|punch(?:es)? in|keys? in|tape[rz]?|compose[rz]?){_NUMBER_THEN_LOCK},
        رقم\w{{0,2}} (?:ال)?سري,
        (?:رمز|كود|شفرة)\w{{0,2}} (?:ال)?{_LOCKED_IN_ARABIC},
        lamb(?:ar|obin) (?:sirri|tsaro|tabbatarwa|buɗe)\w*,
        (?:nọ́[mn]bà|kóòdù) (?:àṣírí|ìkọ̀kọ̀|ààbò|ìwọlé|ìjẹ́rìí\w*), [ሚም]ስጥ(?:ር|ራዊ) (?:ቁጥ|ኮ[ድዴዱ]),
        (?<!\w)የ?ፒ[ንኔኑ], (?:ማረጋገጫ|በር|በሩ|ደህንነት|መክፈቻ|ካዝና\w?) ኮ[ድዴዱ], መክፈቻ ቁጥ,
        (?:nimero|limat?u?) (?:bu nëbbu|sutura|sekk?ere?),
        (?:my|his|her|mon|son|sama) (?:code|kodu?)(?=\W(?:is|est|c'est|mooy)?\W?\d)
    """,
    "key": r"""
        (?:api|access|secret|private|signing|encryption|master|account|service|app|auth|licen[cs]e) keys?,
        (?:api|access|auth|bearer|refresh|session|bot|deploy|id|private) tokens?, bearer, session cookie,
        recovery key, (?:t?otp|2fa|mfa|authenticator) (?:seed|secret|key),
        (?:client|app|api|jwt|webhook|signing|shared|totp|consumer) secret,
        (?:secret|token)(?=["']?\s?[:=]), clé (?:d')?(?:api|accès|secrète|privée|chiffrement),
        jeton d'(?:accès|api|authentification), مفتاح (?:ال)?(?:api|وصول|سري|خاص|واجهة), رمز الوصول,
        (?:mabuɗin|makullin) (?:api|sirri), kọ́kọ́rọ́ (?:api|àṣírí), (?:api|ሚስጥር|ኤፒአይ) ቁል[ፍፌፉ],
        caabi(?:ju)? api
    """,
    # These announce only a value that could be nothing else.
    "credential": r"""
        log(?:s|ged|ging)? (?:in|on)(?:to)?, sign(?:s|ed|ing)? in(?:to)?, gets? in(?:to)?, credentials?,
        creds, wi fi, unlocks?, pass, authenticates?, user name, ssh, admin, root, router, portal, banking,
        keys?, tokens?, secrets?, cookie, identifiants?, connexion, connecte[rz]?, clé, jeton,
        مفتاح, لتسجيل الدخول, الدخول, mabuɗi\w*, makulli\w*,
        kọ́kọ́rọ́, ቁልፍ, ቶከን, caabi
    """,
}

_NUMBERS = {
    "passport": r"""
        passports?(?:no|number)?, travel document, passeports?, جواز, fasfo\w*, ìrìnnà, ìwé ìrìn àjò,
        pásípọ́ọ̀tù, ፓስፖር, paa?spoo?r\w*
    """,
    "licence": r"""
        driv(?:er'?s?'?|ing) (?:licen[cs]e|permit)(?:number)?, licen[cs]e(?!\splate), dl, permis, رخص[ةت],
        lasisi\w*, ìwé (?:àṣẹ )?ìwakọ̀, መንጃ ፈቃ, ፈቃድ ቁጥ, permi
    """,
    "tax_number": r"""
        tax(?:payer)? (?:id|identifi\w+|number|no|reference|file|code), i?tin, ein, utr, pan, nif, ninea, ifu,
        steuer id, fiscale?, spi, contribuable, ضريبي, haraji\w*, owó orí, ግብር ከፋይ, ታክስ, ቲን ቁጥ, juuti, galag
    """,
    "national_id": r"""
        ssn, ss(?=#), social(?=\sis), social (?:security|insurance), health insurance number,
        national (?:id|identi|insurance)\w*,
        (?:identity|identification|id|residence|resident|voter'?s?|green|ghana) (?:card|permit|document),
        identi(?:ty|fication) number, (?:government|state|personal|citizen|emirates|photo|my|his|her) id,
        (?<![a-z]\s)id (?:number|no), (?:their|'s) id (?:number|no), ni (?:number|no|is), nino?, bvn,
        sin(?=\W{1,3}(?:is|number|\d)), aadhaa?r, nhs, medicare, dni, nie, cpf, curp, pesel, bsn, nric,
        personnummer, codice fiscale, personalausweis, ppsn?, tfn, fayda, cnie?, cin, cnib, cnic,
        nina(?=\W{1,3}\d), nni, nir, cedeao, ecowas, d'identité, identification nationale, numéro national,
        sécurité sociale, sécu, carte (?:vitale|d'électeur|de séjour|nationale), titre de séjour,
        هوي[ةت], رقم\w{0,2} (?:ال)?(?:قومي|وطني|مدني), بطاق[ةت]\w{0,2} (?:ال)?(?:وطنية|تعريف|شخصية), إقام[ةت],
        الضمان الاجتماعي, (?:katin|lambar) (?:shaida|zaɓe|ɗan ƙasa|zama)\w*, ìdánimọ̀, káàdì ìdìbò, መታወቂያ,
        ፋይዳ, i?dàntite\w*, kàrtu? (?:ràññee|réew)\w*
    """,
    "bank_account": r"""
        iban, rib, nuban, bban, sort code, routing, aba, acct, a/c, bank(?:ing)?, checking, savings,
        accounts?(?:no|number)?, comptes?, bancaires?, banque, حساب, آيبان, asusu\w*, banki\w*, àká[uù]?ǹtì,
        ilé ìfowópamọ́, ሂሳ[ብቤቡ], አካውን, ባንክ, kont\w?
    """,
    "card": r"""
        (?:credit|debit)?cards?(?:no|number)?, cc, visa, master card, amex, maestro, verve, cartes?, cb, بطاق,
        kati\w*, káàdì, ካር[ድዴዱ], kàrt\w?
    """,
}


def _named(cues: dict[str, str]) -> re.Pattern[str]:
    groups = "|".join(f"(?P<{label}>{any_of(listing)})" for label, listing in cues.items())
    possessive = r"[\u0621-\u064a\u1200-\u135a]{0,6}"  # Arabic and Amharic join it to the word.
    not_a_mask = r"(?![a-z_]{0,12}\](?![:=]))"  # [password] announces nothing.
    return re.compile(rf"(?<![a-z])(?=\S)(?:{groups})(?![a-z]){possessive}{not_a_mask}")


CREDENTIAL_CUE = _named(_CREDENTIALS)
NUMBER_CUE = _named(_NUMBERS)

# A word with a capital, digits and a symbol, such as Tulip!2291, is a password wherever it stands.
CHOSEN_PASSWORD = re.compile(
    r"(?<![^\s\"'(])(?=[\w!#$%&*@^]{0,30}[a-z]{2})(?=[\w!#$%&*@^]{0,30}\d)(?=[\w!#$%&*@^]{0,30}[A-Z])"
    r"(?=\w{2,30}[!$%&*@^]\w|\w{2,30}#\d{0,9}[A-Za-z!]|\w{2,30}\d[#$*])"
    r"[\w!#$%&*@^]{8,40}(?![^\s\"').,;]|\.\w)",
    re.ASCII,
)

_DIGIT_NAME = any_of("""
    zero, oh, one, two, three, four, five, six, seven, eight, nine, double, un, deux, trois, quatre, cinq,
    sept, huit, neuf, صفر, واحد, اثنان, ثلاثة, أربعة, خمسة, ستة, سبعة, ثمانية, تسعة, sifili, ɗaya, biyu, uku,
    huɗu, biyar, shida, bakwai, takwas, tara, ዜሮ, አንድ, ሁለት, ሶስት, አራት, አምስት, ስድስት, ሰባት, ስምንት, ዘጠኝ
""")
SPELLED_DIGITS = re.compile(rf"\b{_DIGIT_NAME}(?:,?[ -]{_DIGIT_NAME}){{3,11}}\b")

# A number after one of these is a reference to a thing, not a secret or an identity.
REFERENCE = whole_words(r"""
    orders?, tickets?, invoices?, bookings?, reservations?, confirmation, references?, ref, case, tracking,
    receipt, transaction, application, claim, flight, room, seat, version, build, port, error, issue, serial,
    phone, mobile, tel, call(?:ed|ing)?, fax, whatsapp, hotline, zip, post code, postal, extension, ext, sku,
    isbn, imei, balance, amount, fee, total, loyalty, membership, flyer, parcel, shipment, request, form,
    commande, facture, billet, dossier, réservation, suivi, colis, reçu, vol, salle, téléphone, solde,
    montant, fidélité, طلب, فاتورة, تذكرة, حجز, هاتف, رصيد, مبلغ, غرفة, waya\w*, oda, tikiti\w*, fóònù, ስልክ,
    ትዕዛዝ, ትኬት, ደረሰኝ, telefon
""")
UNIT = whole_words(r"""
    characters?, chars, digits?, bits?, bytes?, times, days?, hours?, minutes?, seconds?, users?, people,
    attempts, accounts, tokens, requests, points?, miles, km, iterations, customers, passports, cards, new,
    dollars?, euros?, pounds, usd, eur, gbp, f?cfa, xof, francs?, f, naira, ngn, birr, etb, dirhams?, mad,
    caractères, chiffres, fois, jours, personnes, ريال, درهم, دينار, جنيه, دولار, ብር
""")
