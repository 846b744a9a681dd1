import base64

import pytest


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Passport X1234567. Scan saved as x1234567.pdf",
            "Passport [passport]. Scan saved as [passport].pdf",
        ),
        (
            "Ma CNI est 1 758 1990 01234. Voir scan1758199001234.pdf",
            "Ma CNI est [national_id]. Voir scan[national_id].pdf",
        ),
        ("My PIN is ٤٨٢١. Once more, and slowly: 48 21", "My PIN is [pin]. Once more, and slowly: [pin]"),
        (
            f"Passport X1234567. Sent {base64.b64encode(b'Copy of X1234567').decode()}",
            "Passport [passport]. Sent [passport]",
        ),
    ],
)
def test_a_copy_goes_however_it_is_spelt(masked, text, expected):
    assert masked(text) == expected


def test_a_short_value_inside_a_longer_one_is_no_copy(masked):
    assert masked("My PIN is 4821. The order was 7148215") == "My PIN is [pin]. The order was 7148215"


@pytest.mark.parametrize("password", ["abc&amp77x", "-_-_./-_"])
def test_an_exact_copy_goes_whatever_normalising_makes_of_it(masked, password):
    assert password not in masked(f'My password is "{password}". It ends so: {password};')
