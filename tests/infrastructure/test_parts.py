import pytest

from tests.infrastructure.browser import chromium
from tests.infrastructure.fixtures import provide
from tests.infrastructure.host import MissingPart


@pytest.mark.parametrize(
    ("ci", "required_in_ci", "outcome"),
    [("true", True, MissingPart), ("true", False, pytest.skip.Exception), ("", True, pytest.skip.Exception)],
)
def test_a_missing_part_is_named_and_cannot_be_skipped_in_ci(
    monkeypatch, tmp_path, ci, required_in_ci, outcome
):
    monkeypatch.setenv("CI", ci)
    monkeypatch.setenv("MEMVET_TEST_CHROMIUM", str(tmp_path / "absent"))
    # Both are caught, so that a wrong skip fails this test instead of skipping it.
    with pytest.raises((MissingPart, pytest.skip.Exception), match="Chromium: install it") as raised:
        next(provide(chromium(), required_in_ci=required_in_ci))
    assert raised.type is outcome
