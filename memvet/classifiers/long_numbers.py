"""Every long number, whatever it is, for text that is kept where a phone number must not be."""

import re
from collections.abc import Iterable, Iterator

from memvet.classifiers.folding import whole_words
from memvet.classifiers.normalisation import views
from memvet.schemas.finding import Finding

_FEWEST_DIGITS = 7
_ONE_DIGIT = whole_words("""
    zero, oh, o, nought, one, two, three, four, five, six, seven, eight, nine, double, triple, un, deux, trois,
    quatre, cinq, sept, huit, neuf, cero, uno, dos, tres, cuatro, cinco, seis, siete, ocho, nueve, صفر, واحد,
    اثن[اي]ن, ثلاثة?, أربعة?, خمسة?, ستة?, سبعة?, ثمانية?, تسعة?, sifili, ɗaya, biyu, uku, huɗu, biyar, shida,
    bakwai, takwas, tara, òdo, oókan, ení, e?éjì, ẹ?ẹ́ta, ẹ?ẹ́rin, a?árùn ún, a?árùn, ẹ?ẹ́fà, e?éje, ẹ?ẹ́jọ,
    ẹ?ẹ́sàn án, ẹ?ẹ́sàn, ዜሮ, አንድ, ሁለት, ሶስት, አራት, አምስት, ስድስት, ሰባት, ስምንት, ዘጠኝ, tus, benn, ñaar, ñett, ñeent, juróom
""")
_TWO_DIGITS = whole_words("""
    ten, eleven, twelve, (?:thir|four|fif|six|seven|eigh|nine)teen, (?:twen|thir|for|fif|six|seven|eigh|nine)ty,
    hundred, thousand, dix, onze, douze, treize, quatorze, quinze, seize, vingts?, trente, quarante, cinquante,
    soixante, cents?, diez, once, doce, trece, catorce, quince, dieci[a-z]+, veint[a-z]+, treinta, cuarenta,
    cincuenta, sesenta, setenta, ochenta, noventa
""")
_DIGIT = re.compile(rf"(?P<two>{_TWO_DIGITS})|[\d〇零一二三四五六七八九]|{_ONE_DIGIT}")
_GAP = re.compile(r"[\W_ー]{0,5}(?:(?:x|ext|dash|dot|and|then|et|y)[\W_]{0,3})?")
_DATE = re.compile(
    r"(?<![\d.+/-])(?:(?:19|20)\d\d-(?:0\d|1[0-2])-[0-3]\d(?:[t ][0-2]\d:\d\d(?::\d\d)?)?"
    r"|[0-3]?\d([./])[0-3]?\d\1(?:19|20)\d\d)(?![./-]?\d)"
)
_DIALLED_LETTERS = re.compile(r"(?<!\d)(?:1[ .-])?8\d\d[.-](?=[A-Z\d-]{7})[\d-]{0,4}[A-Z][A-Z\d-]+")


def long_numbers(text: str, besides: Iterable[Finding]) -> Iterator[Finding]:
    """Find runs of seven digits or more, in any script or in words, with any separators. A date is none.

    A run that lies inside the findings `besides` is left to them, since they have the better label.
    """
    covered = {index for finding in besides for index in range(finding.start, finding.end)}
    for view in views(text):
        dialled = [match.span() for match in _DIALLED_LETTERS.finditer(view.text)]
        for span in (*_runs(view.text.lower()), *dialled):
            start, end = view.original_span(*span)
            if not covered.issuperset(range(start, end)):
                yield Finding(
                    kind="personal", label="number", detector="patterns", start=start, end=end, score=1
                )


def _runs(lowered: str) -> Iterator[tuple[int, int]]:
    lowered = _DATE.sub(lambda date: "d" * len(date[0]), lowered)
    start = end = count = 0
    for digit in _DIGIT.finditer(lowered):
        if not (count and _GAP.fullmatch(lowered, end, digit.start())):
            if count >= _FEWEST_DIGITS:
                yield start, end
            start, count = digit.start(), 0
        end, count = digit.end(), count + (2 if digit["two"] else 1)
    if count >= _FEWEST_DIGITS:
        yield start, end
