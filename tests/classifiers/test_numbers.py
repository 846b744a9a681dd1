import pytest
from stdnum import iban, luhn


def card(prefix, length):
    body = (prefix + "7305918264" * 2)[: length - 1]
    return body + luhn.calc_check_digit(body)


def grouped(number, separator=" "):
    return separator.join(number[index : index + 4] for index in range(0, len(number), 4))


def bank_number(country, account):
    return country + iban.calc_check_digits(f"{country}00{account}") + account


UNANNOUNCED = [
    card("4", 16),
    card("2221", 16),
    card("2720", 16),
    card("37", 15),
    card("4", 19),
    card("62", 19),
    grouped(card("53", 16)),
    grouped(card("2300", 16), "-"),
    grouped(card("5061", 19)),
    bank_number("DE", "500105175407324931"),
    grouped(bank_number("GB", "NWBK60161331926819")),
    grouped(bank_number("FR", "30006000011234567890189")).lower(),
    grouped(bank_number("SN", "SN0120120103520465120152")),
    "SN012 01201 035204651201 52",
    "CI008 01111 011234567890 33",
    "536-90-4399",
    "GHA-719284650-3",
]

ANNOUNCED = [
    ("Passport number for the ticket: {}", "C8164092", "passport"),
    ('bankAccount: "{}"', "8164092735", "bank_account"),
    ("Her wages are paid into {} each Friday.", "0816409273", "bank_account"),
    ("Her passport number is {}.", "K4471902", "passport"),
    ("passport no. {}, expires 2031-04-02", "19FH55204", "passport"),
    ("Passport: {}", "C3JK07T41", "passport"),
    ("{} is my passport number", "548812036", "passport"),
    ("Mr. Oyelaran showed a passport issued in Lagos, number {}", "A09917263", "passport"),
    ("SSN {}", "536904399", "national_id"),
    ("my social security number is {}", "536 90 4399", "national_id"),
    ("NIN: {}", "70123456789", "national_id"),
    ("His BVN is {}", "22198765432", "national_id"),
    ("National Insurance number {}", "JK 41 77 02 B", "national_id"),
    ("My ID number is {}", "8001015009087", "national_id"),
    ("national_id: {}", "29801011234567", "national_id"),
    ("driver's licence {}", "SMITH801125AB9CD", "licence"),
    ("Driving license no: {}", "D123-4567-8901", "licence"),
    ("The company's EIN is {}", "12-3456789", "tax_number"),
    ("Her tax ID is {}", "4471 220 918", "tax_number"),
    ("Salary goes to account {} at GTBank", "0123456789", "bank_account"),
    ("sort code {}", "20-45-77", "bank_account"),
    ("My card is {}", "4111 1111 1111 1112", "card"),
    ("Ma CNI porte le numéro {}", "1 751 1990 01234", "national_id"),
    ("Numéro de sécu : {}", "2 85 07 75 114 023 11", "national_id"),
    ("Le NINEA de la société est {}", "005812347 2G3", "tax_number"),
    ("Son RIB : {}", "30004 00823 00010472619 41", "bank_account"),
    ("رقم جواز سفري هو {}", "N٠٤٤٧١٩٢٣", "passport"),
    ("الرقم القومي {}", "٢٩٠٠١٠١١٢٣٤٥٦٧", "national_id"),
    ("رقم حسابي البنكي {}", "0045 118822 01", "bank_account"),
    ("Lambar katin shaidata ita ce {}", "61234509876", "national_id"),
    ("Lambar asusuna {} ce", "3091827364", "bank_account"),
    ("Nọ́ńbà ìwé ìrìnnà mi ni {}", "B50318274", "passport"),
    ("Nọ́ńbà àkáǹtì mi ni {}", "2087654310", "bank_account"),
    ("የፓስፖርት ቁጥሬ {} ነው።", "EP4471902", "passport"),
    ("የፋይዳ መታወቂያ ቁጥሯ {} ነው", "6140 2938 5712", "national_id"),
    ("Sama nimero kàrtu dàntite mooy {}", "2 870 1988 04521", "national_id"),
    ("{} mooy sama numéro passeport", "A01882736", "passport"),
    ("Pay Chidi at GTBank, {}, once the goods arrive.", "0123987456", "bank_account"),
    ("The DVLA has him as {}.", "MORGA753116SM9IJ", "licence"),
    ("PAN is {} for the Indian tax filing.", "BNZPM2501F", "tax_number"),
    ("The ID he showed at reception was {}.", "8001015009087", "national_id"),
    ("His SSNIT number is {}.", "C018306120045", "national_id"),
    ("Emirates ID {} was renewed.", "784-1987-4820193-1", "national_id"),
    ("የመታወቂያ ቁጥሩ {} ነው።", "ቦ/03/48291", "national_id"),
    ("Her building society roll number is {}.", "4820193-77A", "bank_account"),
    ("Last employer had his SS number as {}.", "219-09-9999", "national_id"),
    ("My South African ID is {}.", "920220 4720 082", "national_id"),
    ("Fayda FAN {} for Ato Bekele.", "6102 9384 7561 0293", "national_id"),
    ("Her BRP is {} and expires in December.", "RF4820193", "national_id"),
    ("His learner's permit is {}.", "482 019 337", "licence"),
    ("VAT registration {} is his as a sole trader.", "GB 482 0193 77", "tax_number"),
    ("OHIP health card {} for the clinic.", "4820-193-775-KM", "national_id"),
    ("Hong Kong HKID {} is on the lease.", "K482019(3)", "national_id"),
    ("Verse le loyer sur le {} à la Société Générale.", "00048291736", "bank_account"),
    ("Numéro AVS {} pour le contrat suisse.", "756.4820.1937.55", "national_id"),
    ("Son CCP est le {}.", "0048291 clé 73", "bank_account"),
    ("رقم السجل المدني {}", "1092837465", "national_id"),
    ("أرسل الراتب على {} في الراجحي", "204829173650", "bank_account"),
    ("የግብር መለያ ቁጥሬ {} ነው።", "0048291736", "tax_number"),
    ("I put {} in the passport field.", "G29183746", "passport"),
    ("The digital ID issued to her in Addis is {}.", "2918 3746 5012", "national_id"),
    ("His MyKad is {}.", "880412-14-5291", "national_id"),
    ("His GSTIN is {}.", "27AAPFU0939F1ZV", "tax_number"),
    ("The W-9 lists {} for the contractor.", "36-2918374", "tax_number"),
    ("Her Medicaid ID is {}.", "ZX29183K", "national_id"),
    ("Her NHIS membership card is {}.", "29183746", "national_id"),
    ("Father's voter ID {} was used as proof.", "ABC2918374", "national_id"),
    ("Son numéro d'étranger est le {}.", "9929183746", "national_id"),
    ("رقم التعريف الجبائي {}", "291837465012345", "tax_number"),
    ("Send my share to {}, Kuda.", "2081736450", "bank_account"),
    ("Almaz's kebele card is number {}.", "18/27364", "national_id"),
    ("The alien registration number is {}.", "A061827364", "national_id"),
    ("The pensioner's SSNIT ID is {}.", "E118273645091", "national_id"),
    ("For KYC she uploaded a document numbered {}.", "B61827364", "national_id"),
    ("Direct debit comes out of {} on the first.", "18273645", "bank_account"),
    ("Envoie l'argent au {}, Banque Atlantique.", "61827364501", "bank_account"),
    ("Lambar akawun ɗina {} a Access.", "0618273645", "bank_account"),
    ("Nọ́ńbà pásípọ̀ mi ni {}.", "A06182736", "passport"),
    ("Her Tanzanian NIDA number is {}.", "19900412-53902-00008-46", "national_id"),
    ("New York license ID {} for the rental car.", "539 028 467", "licence"),
    ("The veteran's DoD ID number is {}.", "1539028467", "national_id"),
    ("Birth certificate entry no. {} for the baby.", "53902846", "national_id"),
    ("Faire le virement au {} chez Orabank.", "0539 0284 6710", "bank_account"),
]

OTHER_NUMBERS = [
    "Call the bank on 0800 400 100 if the card is lost.",
    "Her salary rose to 18500000 this year.",
    "The tax return was filed under submission 482019375.",
    "The pension fund manages 48291736500 in assets.",
    "The timestamp on the transfer was 1718029374.",
    "The car's VIN is 1HGCM82633A004352.",
    "National turnout was 18273645 in the last vote.",
    "Le permis lui a coûté 185000.",
    "His student number is 20182736.",
    "The customer ID in Salesforce is 00148201937.",
    "My work number is 020 7946 0182.",
    "Send the photos to 08031234567 on WhatsApp.",
    "Order 7140286 shipped",
    "Her passport expires on 14/03/2031.",
    "He renewed his passport in 2024 and paid 45000 naira.",
    "The card ending in 4242 is the default.",
    "The account balance is 12500000 FCFA.",
    "The bank's phone number is 0800 555 0199.",
    "The bank lent $25000000 to the port.",
    "Passport application reference 88127733 is pending.",
    "Her loyalty card is 600012345678",
    "Tracking number 9400111899223197428490",
    "The office issued 120000 passports last year.",
    "The licence costs 15000 a year.",
    "The sin tax raised 250000 in May.",
    "The order id is 55810293",
    "Flight ET908 leaves at 23:15 from gate 12.",
    "ISBN 978-0-306-40615-7",
    "Invoice 2026-004417 was paid by card.",
    "Le permis de construire date du 12/05/2021.",
    "Le compte rendu de la réunion 2025-2026 est prêt.",
    "The run id is 550e8400-e29b-41d4-a716-446655440000",
]


@pytest.mark.parametrize("number", UNANNOUNCED)
def test_a_number_with_a_checksum_or_fixed_form_needs_no_cue(found, number):
    assert found(f"Noted {number} from the call", "identifier") == [number]


@pytest.mark.parametrize(("sentence", "number", "label"), ANNOUNCED)
def test_an_announced_number_is_masked_whole_under_its_label(masked, sentence, number, label):
    assert masked(sentence.format(number)) == sentence.format(f"[{label}]")


@pytest.mark.parametrize("text", OTHER_NUMBERS)
def test_other_numbers_pass(found, text):
    assert found(text, "identifier", "secret") == []


def test_a_card_is_found_beside_its_expiry_date(found):
    number = grouped(card("4", 16))
    assert found(f"{number} 12/27", "identifier") == [number]


def test_a_number_that_fails_its_checksum_passes_without_a_cue(found):
    assert found("Noted 4111 1111 1111 1112 from the call", "identifier") == []


@pytest.mark.parametrize("number", ["+221 77 123 45 67", "0803 123 4567", "(415) 555-2671", "06 12 34 56 78"])
def test_a_phone_number_is_personal(found, number):
    text = f"Reach her on {number} after six"
    assert (found(text, "personal"), found(text, "identifier")) == ([number], [])


@pytest.mark.parametrize("number", ["5555555555554444", "536-90-4399"])
def test_an_underscore_hides_no_number(found, number):
    assert found(f"Saved as scan_{number}_final.pdf", "identifier") == [number]


@pytest.mark.parametrize(
    "sentence",
    [
        "支払いは{}でお願いします。",
        "请用{}付款",
        "결제는{}로",
        "ใช้{}จ่าย",
        "بالرقم{}فقط",
        "በ{}ነው",
        "Оплата{}да",
        "noted{}thanks",
    ],
)
@pytest.mark.parametrize(
    "number",
    [
        card("4", 16),
        grouped(card("53", 16)),
        bank_number("DE", "500105175407324931"),
        "536-90-4399",
        "12345678Z",
    ],
)
def test_a_checksum_needs_no_spaces_round_it(found, sentence, number):
    assert found(sentence.format(number), "identifier") == [number]


def test_a_card_number_inside_a_hash_is_chance(found):
    assert found(f"Commit 9fce0b{card('4', 16)}d0ae598e95dc970b74", "identifier") == []
