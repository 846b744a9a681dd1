import pytest

from memvet.schemas.finding import VALUE_KINDS


@pytest.mark.parametrize(
    ("table", "cells"),
    [
        ("user,password\nbob,Zebra42xQ\nann,walnut", [("password", "Zebra42xQ"), ("password", "walnut")]),
        ('name,"Passport No",city\n"Diaz, Ana","X1234567",Lima', [("passport", "X1234567")]),
        ("Nos codes\nsite;mot de passe\nbanque;tournesol", [("password", "tournesol")]),
        ("| site | PIN | floor |\n|---|---|---|\n| gym | 4821 | 1203 |", [("pin", "4821")]),
    ],
)
def test_a_heading_announces_its_column(detectors, masked, table, cells):
    assert [
        (found.label, table[found.start : found.end])
        for found in detectors.scan([table])[0]
        if found.kind in VALUE_KINDS
    ] == cells
    assert not any(cell in masked(table) for _, cell in cells)


@pytest.mark.parametrize(
    "text",
    [
        "user,password\nbob,expired\nann,********",
        "name,passport\nAna,2027-03-01\nBola,pending",
        "| Provider | API key |\n|---|---|\n| One | paid |\n| Two | `STRIPE_API_KEY` |",
        "| Service | Password |\n|---|---|\n| Mail | Bitwarden |",
        "| Pin | Function |\n|---|---|\n| 101 | reset |",
        "laptop, passport\nflight, BA123456",
        "name,account\nAna,4410",
        "Fields: email, password\nButtons: cancel, submit",
        "user,password\nThat was the header\nbob,walnut",
    ],
)
def test_other_cells_and_lists_are_left_alone(found, text):
    assert found(text, *VALUE_KINDS) == []
