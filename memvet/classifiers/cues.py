"""The words that announce a credential or an identity number.

Each list runs English, French, Arabic, Hausa, Yoruba, Amharic, Wolof. All match lower-cased, folded text.
"""

import re

from memvet.classifiers.folding import any_of, whole_words

_LOCKED = any_of(r"""
    doors?, gate, alarm, safe, vault, garage, lock box, key box, key safe, keypad, padlock, lock, locker,
    entry, entrance, building, access, unlock, disarm, security, secret, verification, authentication,
    authenticator, auth, log in, sign in, backup, scratch, recovery, reset, 2fa, mfa, two factor, sms, one time,
    \w{1,5} digit, atm, card, sim, voicemail, wi fi, banking, wallet, phone, tablet, momo, mobile money,
    orange money, free money, wave, m pesa, telebirr, opay, porte, portail, alarme, coffre, cadenas, immeuble,
    entrée, accès, déverrouillage, sécurité, vérification, validation, connexion, secours, récupération,
    retrait, carte, confidentiel, usage unique, bancaire, téléphone, om, ƙofa, ilẹ̀kùn, buntu?, kàrtu?,
    sutura, sekk?ere?, nëbbu
""")
_LOCKED_IN_ARABIC = any_of(
    "سري?, مرور, دخول, تحقق, أمان, باب, بواب, قفل, فتح, خزن, إنذار, بطاق, حماية, محفظ, استرداد, تفعيل, تأكيد"
)
_OPENS = any_of(r"""
    unlock, disarm, arm, open, (?:get|log|sign)s? in, déverrouill, désarm, s'ouvre, désactiv, connecte
""")
_THEN_WITH = (
    r"(?=(?:\s\S{1,20}){0,4}?\s(?:with|using|typing|entering|avec|tapant|j'utilise)\s(?:le\s)?\S{0,12}\d)"
)
_THEN_SET = r"(?!\sto\s)(?:\s\S{1,12}){0,5}?\s(?:is|set\sto|opens\s\w{2,4}|est|sur):?\s\d{4,8}\b"
_THEN_LOCK = rf"(?=(?:\W{{1,2}}\w{{1,12}}){{0,6}}?\W{{1,2}}{_LOCKED}\b)"
_NUMBER_THEN_LOCK = rf"(?=\s\d{{4,8}}#?{_THEN_LOCK})"

_STOCK_QUESTION = any_of("""
    first (?:pet|school|car|teacher|job|dog|cat), maiden name, gr[eo]w up, favou?rite, born, childhood,
    nick name, premier animal, jeune fille, naissance, préférée?
""")

_CREDENTIALS = {
    "recovery_phrase": r"""
        (?:seed|recovery|backup|wallet|secret|restore|diceware|login|unlock) (?:phrase|words),
        (?:wallet|recovery) seed, wallet backup, mnemonic,
        (?:twelve|12|24) words?(?=\s(?:for|to|of|are|seed|phrase)|:),
        (?:phrase|mots) (?:de récupération|de secours|de sauvegarde|secrète|mnémonique),
        (?:عبارة|كلمات) (?:ال)?(?:استرداد|استعادة|استرجاع), kalmomin (?:dawo|farfaɗo)\w*,
        (?:gbólóhùn|ọ̀rọ̀) ìmúpadà\w*, መልሶ ማግኛ (?:ሐረግ|ቃላት)
    """,
    "security_answer": rf"""
        (?:account recovery|(?:bank|they|it) asks?|security check|banque demande)(?=[^.]{{0,50}}{_STOCK_QUESTION}),
        (?:security|secret|challenge|recovery|verification) (?:question|answer|q(?=:))s?,
        memorable (?:word|answer|place|information), (?:mother|mum|mom)'?s maiden name,
        (?:first (?:pet|school|car|teacher)|maiden name|verify me)(?=[^.]{{0,50}}answer),
        answer(?=\sto\s[^.]{{0,50}}(?:recovery|security|verif)),
        (?:question|réponse)s? (?:secrète|de sécurité), nom de jeune fille de [ms]a mère,
        (?:سؤال|إجابة|جواب) (?:السؤال )?(?:الأمان|السري), (?:tambayar|amsar) (?:tsaro|sirri),
        (?:ìbéèrè|ìdáhùn) ààbò, (?:ደህንነት|ሚስጥር) ጥያቄ, laaju? (?:kaaraange|sutura)
    """,
    "password": r"""
        [a-z]{0,12}pass?wo?r?d, passwords, pass word, pass phrase, p[@4]ssw[o0]rd, pwd?, p/w, psw, passwort,
        (?:db|user|admin|root|smtp|ftp|mail|wi fi) pass, pass(?=["']?\s?[:=]), (?:store|key|require)pass,
        (?:bind|root)pw, identified by, (?<=the\s)pass(?=\s(?:for|is)\s), pass code(?![^.]{0,60}\d),
        (?:encrypt|decrypt|unlock)\w*\s[^.]{0,40}phrase, عبارة (?:ال)?(?:مرور|سر),
        (?:wi fi|wpa2?|network) key, psk, (?:secret|code|safe|security) word, contraseña, mots? de pass?e?,
        mdp, phrase de passe, clé (?:du )?(?:wi fi|wpa2?), كلم[ةت]\w{0,2} (?:ال)?(?:مرور|سر|دخول), باس وو?رد,
        kalm(?:ar|omin) (?:sirri|wucewa|shiga)\w*, fasuwa?od,
        ọ̀rọ̀ (?:ìgbani wọlé|aṣínà|àṣírí|ìwọlé|ìpamọ́|ìkọ̀kọ̀), ይለፍ ቃ[ልሌሉላ], [ሚም]ስጥር ቃ[ልሌሉላ],
        (?:ማለፊያ|መግቢያ) ቃ[ልሌሉላ], ፓስ ወር[ድዴዱዳ], baatu? (?:jàll|dugg|sutura|sekk?er)\w*, baat bu nëbbu,
        caabi(?:ju)? dugg\w*
    """,
    "pin": rf"""
        [mt]?pin(?: code| number)?, pass code, puk, t?otp(?!\W(?:seed|secret|key)), cvv2?, cvc2?, csc, cvn,
        card verification, ኦቲፒ, security (?:digits|number), {_LOCKED} codes?,
        (?:alarm|unlock|door|gate|safe|lock)(?:\s\w{{1,12}}){{1,2}} codes?, (?:master|duress) codes?,
        (?:safe|padlock|keypad|lock box|coffre|cadenas)(?={_THEN_SET}), secret number, combination(?!\sof),
        (?:safe|lock) combo, (?:digits|numbers?|three) on the back, signature (?:strip|panel),
        (?:access|entry|unlock) number, secret(?=\s\d{{4}}), chiffres au dos, (?:خلف|ظهر) البطاق,
        (?:unlock|lock|screen) pattern, digicode, cryptogramme, nip, numéro secret,
        (?:codes?|combo|combinaison|kodd?u?|kóòdù){_THEN_LOCK}, {_OPENS}[a-z]{{0,4}}{_THEN_WITH},
        (?:types?|enters?|punch(?:es)? in|keys? in|tape[rz]?|compose[rz]?){_NUMBER_THEN_LOCK},
        رقم\w{{0,2}} (?:ال)?سري?(?![\u0621-\u0649]), (?:رمز|رموز|كود|شفرة)\w{{0,2}} (?:ال)?{_LOCKED_IN_ARABIC},
        lamb(?:ar|obin) (?:sirri|tsaro|tabbatarwa|tantancewa|buɗe)\w*,
        (?:nọ́[mn]bà|kóòdù) (?:àṣírí|ìkọ̀kọ̀|ààbò|ìwọlé|ìjẹ́rìí\w*), [ሚም]ስጥ(?:ር|ራዊ) (?:ቁጥ|ኮ[ድዴዱ]),
        (?<!\w)የ?ፒ[ንኔኑ], (?:ማረጋገጫ|በር|በሩ|ደህንነት|መክፈቻ|ካዝና\w?) ኮ[ድዴዱ], መክፈቻ ቁጥ,
        (?:nimero|limat?u?) (?:bu nëbbu|sutura|sekk?ere?),
        (?:my|his|her|mon|son|sama) (?:code|kodu?)(?=\W(?:is|est|c'est|mooy)?\W?\d)
    """,
    "key": r"""
        (?:api|(?:shared |secret )?access|secret) keys?,
        (?:private|signing|encryption|master|account|service|app|auth|licen[cs]e) keys?,
        (?:api|access|auth|bearer|refresh|session|bot|deploy|id|private) tokens?, bearer, session cookie,
        (?:recovery|unlock|backup) key, jwt(?: signing)?(?=\W?[:=]), pat(?=\s(?:is\s)?[^\s\d]{0,9}\d\S{15}),
        (?:t?otp|2fa|mfa|authenticator)(?: setup)? (?:seed|secret|key),
        secret(?=\s(?:for|in)\s[^.]{0,40}\sis\s\S{0,20}\d),
        (?:client|app|api|cookie|jwt|webhook|signing|shared|totp|consumer) secret,
        token(?=\sis\s\S{0,12}\d\S{7}), (?:secret|token)(?=["']?\s?[:=]),
        clé (?:d')?(?:api|accès|secrète|privée|chiffrement), jeton d'(?:accès|api|authentification),
        مفتاح (?:ال)?(?:api|وصول|سري|خاص|واجهة), رمز الوصول, (?:mabuɗin|makullin) (?:api|sirri),
        kọ́kọ́rọ́ (?:api|àṣírí), (?:api|ሚስጥር|ኤፒአይ) ቁል[ፍፌፉ], caabi(?:ju)? api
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
        passports?(?:no|number)?, travel document, ppt, passeports?, جواز, fasfo\w*, ìrìnnà, ìwé ìrìn àjò,
        pásípọ́\w*, laissez passer, ፓስፖር, paa?spoo?r\w*
    """,
    "licence": r"""
        driv(?:er'?s?'?|ing) (?:licen[cs]e|permit)(?:number)?, licen[cs]e(?!\splate), c?dl,
        learner'?s? permit, dvla, dmv, frsc, permis, رخص[ةت], lasisi\w*, ìwé (?:àṣẹ )?ìwakọ̀, መንጃ ፈቃ, ፈቃድ ቁጥ,
        permi
    """,
    "tax_number": r"""
        tax(?:payer)? (?:id|identifi\w+|number|no|ref|reference|file|code), vat (?:number|no|id|reg\w*),
        steuer\w*, w 9, جبائي, hmrc, gstin, abn, irs, firs, kra, impôts?, i?tin, ein, utr, pan, nif, ninea, ifu,
        steuer id, fiscale?, spi, contribuable, ضريبي, haraji\w*, owó orí, ግብር (?:ከፋይ|መለያ), ታክስ, ቲን ቁጥ, juuti,
        galag
    """,
    "national_id": r"""
        ssn, ss(?=#|\sn), [a-z]{2,12}(?:an|ese|ish|[nlq]i)\sid, nimc, uscis, brp, health card, assuré social,
        avs, npi, registre national, السجل المدني, التأمينات, social(?=\sis), social (?:security|insurance),
        health insurance number, national (?:id|identi|insurance)\w*,
        (?:identity|identification|id|residence|resident|voter'?s?|green|ghana) (?:card|permit|document),
        identity, identification, identité, residence, residency, immigration, citizenship, birth certificate,
        (?:government|state|personal|citizen|emirates|photo|my|his|her|kebele|voter'?s?|military|civil) id,
        (?:pension|rsa|insurance|registry|voter|refugee|alien(?: registration)?|visa) (?:number|no|pin),
        ssnit, insurance id, nssf, nhi[sfa], cnss, ipres, cnps, pvc, iqama, medicaid, huduma, acte de naissance,
        carte consulaire, (?<![a-z]\s)id (?:number|no), (?:their|'s) id (?:number|no), ni (?:number|no|is),
        nino?, bvn, sin(?=\W{1,3}(?:is|number|\d|$)), aadhaa?r, nhs, medicare, dni, nie, cpf, curp, pesel,
        bsn, nric, personnummer, codice fiscale, personalausweis, ppsn?, tfn, fayda, cnie?, cin, cnib, cnic,
        nina(?=\W{1,3}(?:malien|est|\d)), nni, nir, cedeao, ecowas, d'identité, identification nationale,
        numéro national, sécurité sociale, sécu, carte (?:vitale|d'électeur|de séjour|de résident|nationale),
        titre de séjour, هوي[ةت], رقم\w{0,2} (?:ال)?(?:قومي|وطني|مدني),
        بطاق[ةت]\w{0,2} (?:ال)?(?:وطنية|تعريف|شخصية), إقام[ةت], الضمان الاجتماعي,
        (?:katin|lambar) (?:shaida|zaɓe|ɗan ƙasa|zama)\w*, ìdánimọ̀, káàdì ìdìbò, መታወቂያ, ፋይዳ, i?dàntite\w*,
        kàrtu? (?:ràññee|réew)\w*
    """,
    "bank_account": r"""
        iban, rib, nuban, bban, sort code, routing, aba, acct, a/c, [a-z]{0,8}bank(?:ing)?, bank account, bsb,
        acc, ach, ccp, building society, credit union, clabe, checking, savings, accounts?(?:no|number)?,
        comptes?, bancaires?, banque, حساب, آيبان, asusu\w*, akaw?un\w*, banki\w*, àká[uù]?ǹtì, ilé ìfowópamọ́,
        ሂሳ[ብቤቡ], አካውን, ባንክ, kont(?:\w|am)?
    """,
    "card": r"""
        (?:credit|debit)?cards?(?:no|number)?, cc, visa, master card, amex, maestro, verve, cartes?, cb, بطاق,
        kati\w*, káàdì, ካር[ድዴዱ], kàrt\w?
    """,
}

# What is done with a long number, where nothing names it.
_USES = {
    "passport": "passports?, passeports?, border, embassy, consulate, ambassade, consulat",
    "tax_number": r"i?tin, tax(?:es|payer)?, impôts?, fisc\w*, ضريب, haraji\w*, ግብር",
    "bank_account": r"""
        pay(?:s|ments?|ee|roll)?, paid, transfer\w*, wire[sd]?, deposit\w*, remit\w*, refund\w*, rembours\w*,
        reimburse\w*, money, fees, allowance, allocations?, versée?s?, funds, rent, salary, wages,
        beneficiary, direct debit, [a-z]{0,8}bank, gtb, uba, zenith, wema, kuda, fcmb, stanbic, moniepoint,
        cbe, awash, dashen, abyssinia, cbao, sgbs, bicis, boa, barclays, hsbc, lloyds, natwest, monzo,
        wells fargo, vire(?:ment|r|z)?, verse[rz]?, loyer, argent, salaire, bénéficiaire, banque, بنك, مصرف,
        راتب, حوّل, تحويل, albashi\w*, banki\w*, kuɗi\w*, owó, ደሞዝ, ደመወዝ, ባንክ, ገንዘ, xaalis
    """,
    "national_id": r"""
        id, kyc, identi\w+, citizen\w*, nationality, social, to vote, voters?, (?:background|credit) check,
        pension, (?:work|residence) (?:pass|permit), visa, asylum, refugee, étranger, assurance maladie, ጡረታ,
        papers, préfecture, électeur, séjour, papiers, pièce
    """,
}


def _named(cues: dict[str, str]) -> re.Pattern[str]:
    groups = "|".join(f"(?P<{label}>{any_of(listing)})" for label, listing in cues.items())
    possessive = r"[\u0621-\u064a\u1200-\u135a]{0,6}"  # Arabic and Amharic join it to the word.
    not_a_mask = r"(?![a-z_]{0,12}\](?![:=]))"  # [password] announces nothing.
    return re.compile(rf"(?<![a-z])(?=\S)(?:{groups})(?![a-z]){possessive}{not_a_mask}")


CREDENTIAL_CUE = _named(_CREDENTIALS)
# The cues whose value may hold no digit.
WORDED_CUE = _named(
    {label: cues for label, cues in _CREDENTIALS.items() if label not in {"pin", "credential"}}
)
NUMBER_CUE = _named(_NUMBERS)
# A long number that is someone's own is taken for an identity, unless it is one of these.
OTHER_NUMBER = whole_words(r"""
    employee, staff, student, customer, client, company, member\w*, badge, library, gift, rewards?, meeting,
    job, run, record, model, part, item, product, batch, lot, device, asset, chassis, vin, engine, plate,
    lucky, favou?rite, cell, landline, office, work(?!\s(?:permit|pass)), home, contact, reach\w*, text,
    score, views, assets, population, employé, étudiant, adhérent, abonné, portable, fixe, série, جوال,
    موبايل, عميل, موظف
""")
NUMBER_USE = _named(_USES)
# Accounts and cards are named in many sentences about other numbers, so theirs must be long.
FEWEST_DIGITS = {"bank_account": 8, "card": 12}
# A cue reaches past a line that ends in a colon, but an empty field does not take the next field's value.
LINE_END = r"(?<![:=\n])(?:(?<!: )\n|\n(?=[^\n:]{1,100}:))"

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
PAPERWORK = whole_words(r"""
    orders?, tickets?, invoices?, bookings?, reservations?, confirmation, references?, ref, case, tracking,
    receipt, transaction, application, claim, flight, room, seat, version, build, port, error, issue, serial,
    zip(?!\sfile), post code, postal, extension, ext, sku, isbn, imei, balance, amount, fee, total, loyalty,
    membership(?!\scard), flyer, parcel, shipment, request, submission, policy, bar code, ean, upc, gtin, awb,
    pnr, po, rma, doi, time stamp, commit, rfc, cve, bucket, patent, train, video, meter, contract, siret,
    siren, contrat, compteur, شحن[ةت], form, commande, facture, billet, dossier, réservation, suivi, colis,
    (?<!a\s)(?<!ai\s)reçu, vol, salle, solde, montant, fidélité, طلب, فاتورة, تذكرة, حجز, رصيد, مبلغ, غرفة,
    oda, tikiti\w*, ትዕዛዝ, ትኬት, (?<!የ)ደረሰኝ, የደረሰኝ ቁጥ
""")
_TELEPHONY = whole_words(r"""
    phone, mobile, tel, call(?:ed|ing)?, fax, whatsapp, hotline, téléphone, هاتف, waya\w*, fóònù, ስልክ, telefon
""")
REFERENCE = f"(?:{PAPERWORK}|{_TELEPHONY})"
UNIT = whole_words(r"""
    characters?, chars, digits?, bits?, bytes?, times, days?, hours?, minutes?, seconds?, users?, people,
    attempts, accounts, tokens, requests, points?, miles, km, iterations, customers, passports, cards, new,
    dollars?, euros?, pounds, usd, eur, gbp, f?cfa, xof, francs?, f, naira, ngn, birr, etb, dirhams?, mad,
    caractères, chiffres, fois, jours, personnes, ريال, درهم, دينار, جنيه, دولار, ብር
""")
