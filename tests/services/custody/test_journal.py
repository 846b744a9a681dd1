"""The journal in a file and in a database: lost, cut short, copied and moved."""

import json
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from memvet.errors import InvalidInput, Refused, Unavailable
from memvet.ledger.journal import Journal
from memvet.services.bootstrap import open_deployment
from memvet.services.removal.journal import unjournalled
from memvet.services.upkeep import sweep
from tests.harness import REVIEWER, TENANT, Gate, candidate
from tests.infrastructure.postgres import _programs
from tests.use_cases import erase_subject, list_entries

SUBJECTS = ["first", "second", "third"]


class Site:
    """A deployment on SQLite with a journal file, or on PostgreSQL with a journal database."""

    def __init__(self, make_gate, folder, postgres=None, empty_ledger=None):
        self._make_gate, self._postgres, self._backup = make_gate, postgres, folder / "backup"
        self.options = {"journal": folder / "journal.jsonl"}
        if postgres:
            self.options = {"ledger": postgres.new_database(empty_ledger), "journal": postgres.new_database()}
        self.gate = self.open()
        self.gate.admit_all([candidate(subject_id=subject) for subject in SUBJECTS])

    def open(self, **options):
        return self._make_gate(**self.options | options)

    def back_up(self):
        if self._postgres:
            self._run("pg_dump", "--format=custom", f"--file={self._backup}", self.options["ledger"])
        else:
            with closing(sqlite3.connect(self.gate.settings.ledger_file)) as ledger:
                ledger.execute("VACUUM INTO ?", [str(self._backup)])

    def restore(self):
        """Put the backup in the very place of the ledger, behind memvet's back."""
        self.gate.close()
        if self._postgres:
            self._run("pg_restore", "--clean", "-1", f"--dbname={self.options['ledger']}", self._backup)
        else:
            shutil.copyfile(self._backup, self.gate.settings.ledger_file)

    def cut_journal(self, lines):
        """Keep so many lines. With None, not even the file or the table stays."""
        journal = self.options["journal"]
        if self._postgres:
            cut = (
                "DROP TABLE memvet_journal"
                if lines is None
                else f"DELETE FROM memvet_journal WHERE number >= {lines}"
            )
            with psycopg.connect(journal) as connection:
                connection.execute(cut)
        elif lines is None:
            journal.unlink()
        else:
            journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:lines]))

    def _run(self, program, *arguments):
        subprocess.run([_programs() / program, *arguments], check=True)


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def site(request, make_gate, tmp_path):
    servers = ("postgres", "_empty_postgres_ledger") if request.param == "postgres" else ()
    return Site(make_gate, tmp_path, *map(request.getfixturevalue, servers))


def erase(gate, subject):
    return erase_subject(gate.deployment, TENANT, subject, REVIEWER)


def remembered(gate):
    return [subject for subject in SUBJECTS if gate.memories(subject_id=subject)]


def mendings(gate):
    return [entry.details for entry in list_entries(gate.deployment, "", event="journal_mended").items]


def test_a_lost_or_shortened_journal_is_mended_and_still_serves_an_older_backup(site, caplog):
    site.back_up()
    erase(site.gate, "first")
    erase(site.gate, "second")
    site.cut_journal(None)
    with pytest.raises(Unavailable, match="is gone"):
        erase(site.gate, "third")
    sweep(site.gate.deployment)
    for lines in (0, 1, 2):
        site.cut_journal(lines)
        site.gate.reopen()
    sweep(site.gate.deployment)
    assert [details["entries"] for details in mendings(site.gate)] == [1, 2, 2, 2]
    assert caplog.text.count("was mended from the ledger") == 4
    site.restore()
    assert remembered(site.open()) == ["third"]


def test_a_journal_that_was_cut_and_has_grown_again_is_mended(site):
    erase(site.gate, "first")
    sweep(site.gate.deployment)
    site.cut_journal(1)
    erase(site.gate, "second")  # Its line is as long as the lost one, and in its place.
    sweep(site.gate.deployment)
    assert unjournalled(site.gate.deployment) == []


@pytest.mark.parametrize("erased_before, lines", [(False, None), (True, 1)], ids=["lost", "cut short"])
def test_a_restored_ledger_does_not_open_on_less_than_its_journal_unless_told_to(site, erased_before, lines):
    if erased_before:
        erase(site.gate, "first")
    site.back_up()
    erase(site.gate, "second")
    site.restore()
    site.cut_journal(lines)
    for _ in range(2):
        with pytest.raises(Refused, match="--journal-lost"):
            site.open()
    open_deployment(site.gate.settings, journal_lost=True).close()
    gate = site.open()
    assert "second" in remembered(gate) and [details["loss_accepted"] for details in mendings(gate)] == [True]


def test_an_erasure_made_on_a_copy_of_the_journal_reaches_the_shared_one(site, tmp_path):
    site.back_up()
    erase(site.gate, "first")
    copy = tmp_path / "copy.jsonl"
    copy.write_bytes(b"".join(line + b"\n" for _, line in site.gate.deployment.journal.store.lines(0)))
    astray = site.open(journal=copy)
    erase(astray, "second")
    sweep(astray.deployment)
    astray.close()
    sweep(site.gate.deployment)
    site.restore()
    assert remembered(site.open()) == ["third"]


def test_removals_and_sweeps_at_once_raise_no_alarm_and_double_no_line(site):
    other = site.open()
    with ThreadPoolExecutor(1) as pool:
        erasing = pool.submit(lambda: [erase(site.gate, subject) for subject in SUBJECTS])
        while not erasing.done():
            sweep(other.deployment)
        erasing.result()
    assert mendings(site.gate) == [] and len(site.gate.deployment.journal.store.lines(0)) == 4


def test_opening_reads_only_the_lines_that_are_new(gate, monkeypatch):
    gate.admit_all([candidate(subject_id=subject) for subject in SUBJECTS])
    erase(gate, "first")
    gate.reopen()
    last, parse, parsed = erase(gate, "second"), Journal._parse, []
    monkeypatch.setattr(
        Journal, "_parse", lambda *given: parsed.append(json.loads(given[2])) or parse(*given)
    )
    gate.reopen()
    assert [entry["id"] for entry in parsed if "id" in entry] == [last.removal_id]


def test_a_data_folder_that_is_put_back_whole_does_not_pass_for_the_latest(make_gate, tmp_path):
    site = Site(make_gate, tmp_path)
    site.gate.close()
    shutil.copytree(site.gate.settings.data, tmp_path / "copy", ignore=shutil.ignore_patterns("index"))
    site.gate.reopen()
    erase(site.gate, "first")
    site.gate.close()
    shutil.copytree(tmp_path / "copy", site.gate.settings.data, dirs_exist_ok=True)
    site.cut_journal(None)
    with pytest.raises(Refused, match="may have been restored"):
        site.open()


def test_a_mistyped_journal_is_not_begun(gate, tmp_path):
    with pytest.raises(InvalidInput, match="was last at"):
        Gate(gate.settings.data, journal=tmp_path / "mistyped.jsonl")
    assert not (tmp_path / "mistyped.jsonl").exists()


def test_a_journal_moves_from_a_file_to_a_database_but_not_to_the_ledgers(
    make_gate, tmp_path, postgres, _empty_postgres_ledger
):
    site = Site(make_gate, tmp_path)
    site.back_up()
    erase(site.gate, "first")
    site.gate.close()
    with pytest.raises(InvalidInput, match="a database of its own"):
        site.open(journal=postgres.new_database(_empty_postgres_ledger))
    site.options["journal"] = url = postgres.new_database()
    site.gate = site.open()
    erase(site.gate, "second")
    (tmp_path / "journal.jsonl").unlink()
    site.restore()
    gate = site.open()
    assert remembered(gate) == ["third"]
    password = psycopg.conninfo.conninfo_to_dict(url)["password"]
    assert password not in repr(gate.settings) + gate.deployment.journal.store.place
