"""`memvet serve` in a process of its own, as its user runs it."""

import json
import signal
import socket
import ssl
import stat
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import pytest
from typer.testing import CliRunner

from memvet.cli.main import app
from memvet.errors import Denied, InvalidInput
from memvet.schemas.settings import SMALL_MODEL
from memvet.services.access.tokens import identify, issue_token, list_tokens
from memvet.web.server import listen, serving
from tests.harness import PURPOSE, SUBJECT, TENANT, candidate, eventually, json_lines, write_lines
from tests.infrastructure.certificates import write_certificates
from tests.infrastructure.forking import crash, warm_python
from tests.streams.fleet import WRITER, Fleet
from tests.web.scene import REASON, SECRET, TEXT, ok, refusal

IN_TENANT = f"/v1/tenants/{TENANT}"
READER = {"tenant_id": TENANT, "subject_id": SUBJECT, "purpose": PURPOSE, "query": "aisle"}


@contextmanager
def server(folder, *options, token=None, verify=True):
    """Gives it with a client, which bears `token` or else the sign-in link's."""
    log = folder / "serve.log"
    command = [*warm_python(), "-m", "memvet", "serve", "--port", "0", "--json", *map(str, options)]
    with log.open("w") as stream, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stream) as process:
        try:
            printed = json.loads(process.stdout.readline() or pytest.fail(log.read_text()))
            token = token or printed["sign_in"].partition("token=")[2]
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(
                base_url=printed["url"], headers=headers, verify=verify, timeout=60, trust_env=False
            ) as http:
                yield SimpleNamespace(process=process, http=http, token=token, log=log.read_text, **printed)
        finally:
            crash(process)


def stop(running):
    running.process.send_signal(signal.SIGTERM)
    assert running.process.wait(60) == 0, running.log()
    assert running.process.stdout.read() == b""
    errors = [line for line in json_lines(running.log()) if line["level"] == "error"]
    # A fresh broker has no group coordinator at first, which aiokafka logs as an error.
    assert [line for line in errors if not line["logger"].startswith("aiokafka.")] == []


@contextmanager
def awaiting(running, candidate_id, token):
    """Gives a function for the answer to a request that has already been sent."""
    connection = running.http.base_url
    path = f"{IN_TENANT}/candidates/decision?candidate_id={candidate_id}&wait=30"
    with socket.create_connection((connection.host, connection.port), 60) as wire:
        wire.sendall(
            f"GET {path} HTTP/1.1\r\nHost: memvet\r\nAuthorization: Bearer {token}\r\n"
            "Connection: close\r\n\r\n".encode()
        )
        ok(running.http.get("/healthz"))  # By now the server has taken the earlier request too.
        yield lambda: json.loads(wire.makefile("rb").read().partition(b"\r\n\r\n")[2])


def test_the_commands_keep_working_beside_it_and_it_stops_cleanly(gate, tmp_path, monkeypatch):
    # A command gives the server a few seconds to do its part, and then says that it is not yet done.
    monkeypatch.setattr("memvet.cli.upkeep.INDEX_WAIT_SECONDS", 60)
    monkeypatch.setattr("memvet.services.removal.receipts._PATIENCE_SECONDS", 60)

    def run(*arguments):
        result = CliRunner().invoke(
            app, [*map(str, arguments), "--data", str(gate.settings.data), "--json"], catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return json_lines(result.stdout)

    def recalled():
        (answer,) = run("recall", "aisle", "--tenant", TENANT, "--subject", SUBJECT, "--purpose", PURPOSE)
        return {memory["text"] for memory in answer["memories"]}

    signed = ["--tenant", TENANT, "--actor", "dpo", "--reason", "checked"]
    habits = ["Books the seat first", "Packs the night before"]
    rows = [candidate(), *(candidate(text, kind="procedural") for text in habits)]
    with server(tmp_path, "--data", gate.settings.data) as running:
        http = running.http
        assert running.url.startswith("http://127.0.0.1:")
        assert "needs the role writer" in refusal(http.post("/mcp", json={}), 403)
        _, first, second = run("admit", write_lines(tmp_path / "in.jsonl", rows))
        assert [one["text"] for one in ok(http.post("/v1/recall", json=READER))["memories"]] == [TEXT]
        run("review", "release", first["decision_id"], *signed)
        # The link's bearer is not the writer of what the command line admitted, so may release it.
        ok(http.post(f"{IN_TENANT}/queue/{second['decision_id']}/release", json=REASON))
        assert recalled() == {TEXT, *habits}
        assert run("reindex") == [{"memories": 3}]
        assert len(list(gate.settings.index_folder.iterdir())) == 1
        assert recalled() == {TEXT, *habits}
        assert run("erase", "--subject", SUBJECT, *signed)[0]["complete"]
        assert recalled() == set() and not gate.files_holding(TEXT)
        assert run("audit", "verify")[0]["intact"]

        door = gate.settings.data / "server.json"
        assert stat.S_IMODE(door.stat().st_mode) == 0o600
        refusal(http.post(f"{json.loads(door.read_text())['url']}/recall", json=READER), 403)

        # Not the link's token: the signal may revoke that before the server has checked the request.
        lasting = issue_token(gate.deployment, name="ops", role="operator", tenants=[TENANT]).token
        with awaiting(running, "never-sent", lasting) as answer:
            stop(running)
            assert "stopping" in answer()["error"]["message"]
    assert not door.exists()
    with pytest.raises(Denied, match="revoked"):
        identify(gate.deployment, running.token)
    assert run("reindex") == [{"memories": 0}]


def test_over_tls_it_logs_no_content_and_no_token_and_a_crash_blocks_no_command(gate, tmp_path):
    authority, chain = tmp_path / "ca.pem", tmp_path / "server.pem"
    write_certificates(authority, chain)
    options = ["--data", gate.settings.data, "--tls-cert", chain, "--tls-key", chain]
    with server(tmp_path, *options, verify=ssl.create_default_context(cafile=authority)) as running:
        http = running.http
        assert "; Secure" in http.get(running.sign_in).headers["set-cookie"]
        with pytest.raises(httpx.TransportError):
            http.get(http.base_url.copy_with(scheme="http", path="/healthz"))
        ok(http.post("/v1/candidates", json=candidate()))
        ok(http.post("/v1/candidates", json=candidate(f"My password is {SECRET}")))
        ok(http.post("/v1/recall", json=READER))
        ok(http.get(f"{IN_TENANT}/memories", params={"subject_id": SUBJECT}))
        link = ok(http.post(f"{IN_TENANT}/subjects/links", json={"subject_id": SUBJECT}))
        assert TEXT in ok(http.get(link["url"], follow_redirects=True))
        refusal(http.get(f"/{SECRET}"), 404)
        refusal(http.post("/v1/recall", json={"limit": SECRET}), 422)
        refusal(http.get(f"{IN_TENANT}/queue", headers={"Authorization": f"Bearer {SECRET}"}), 401)
    for private in (running.token, link["token"], SECRET, "aisle", SUBJECT, TENANT):
        assert private not in running.log()
    (line,) = (
        one for one in json_lines(running.log()) if one.get("route") == "/v1/tenants/{tenant}/memories"
    )
    assert (line["status"], line["token_id"]) == (200, identify(gate.deployment, running.token).token_id)

    reading = ["--tenant", TENANT, "--subject", SUBJECT, "--purpose", PURPOSE]
    assert (gate.settings.data / "server.json").exists()
    recalled = CliRunner().invoke(app, ["recall", "aisle", *reading, *map(str, options[:2])])
    assert TEXT in recalled.stdout, recalled.stderr


def test_with_kafka_it_decides_what_is_published_and_answers_who_waits(kafka, tmp_path):
    with Fleet(tmp_path, kafka.address, partitions=1) as fleet:
        token = issue_token(fleet.gate.deployment, name=WRITER, role="writer", tenants=[TENANT]).token
        with server(tmp_path, *fleet.options, "--partitions", 1, "--no-sign-in-link", token=token) as running:
            assert running.sign_in is None and len(list_tokens(fleet.gate.deployment)) == 1
            eventually(lambda: running.http.get("/readyz").is_success)
            with awaiting(running, "c-81", token) as answer:
                fleet.publish([candidate(candidate_id="c-81")])
                decision = answer()
            (memory,) = ok(running.http.post("/v1/recall", json=READER))["memories"]
            assert (decision["tier"], decision["memory_id"]) == ("stated", memory["memory_id"])
            ok(running.http.post("/v1/candidates", json=candidate("Likes night trains", candidate_id="c-82")))
            fleet.await_decisions(2)
            stop(running)
        assert fleet.committed() == 1
        assert {record["candidate_id"] for record in fleet.topic("decisions")} == {"c-81", "c-82"}


@pytest.mark.parametrize(
    "options",
    [
        ["--host", "0.0.0.0"],
        ["--tls-cert", "chain.pem"],
        ["--proxy-secret", "short"],
        ["--metrics-token", "short"],
        ["--proxy-header", "X User"],
        ["--public-url", "memvet.example.org"],
        ["--public-url", "https://example.org/memvet"],
        ["--allow-unsigned", TENANT],
    ],
    ids=" ".join,
)
def test_unsafe_options_are_refused_before_anything_is_opened(tmp_path, monkeypatch, options):
    monkeypatch.setattr("memvet.web.server.listen", lambda *_: pytest.fail("It would have listened."))
    result = CliRunner().invoke(app, ["serve", "--port", "0", "--data", str(tmp_path / "data"), *options])
    assert result.exit_code == 2 and options[0] in result.stderr
    assert not (tmp_path / "data").exists()


def test_a_taken_port_and_a_bad_certificate_are_named(shared_site, tmp_path):
    (junk := tmp_path / "junk.pem").write_text("not a certificate")
    with listen("127.0.0.1", 0) as listener:
        with pytest.raises(InvalidInput, match="Cannot listen"):
            listen(*listener.getsockname())
        for file in (junk, tmp_path / "missing.pem"):
            with (
                pytest.raises(InvalidInput, match=file.name),
                serving(shared_site.app, listener, tls_cert=file, tls_key=file),
            ):
                pass


@pytest.mark.parametrize("behind_proxy", [False, True])
def test_only_a_proxy_may_say_that_it_did_tls(tenant, behind_proxy):
    token = tenant.bearer("reviewer").issued.token
    with listen("127.0.0.1", 0) as listener, serving(tenant.site.app, listener, behind_proxy=behind_proxy):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/sign-in?token={token}"
        response = httpx.get(url, headers={"X-Forwarded-Proto": "https"}, trust_env=False)
    assert ("; Secure" in response.headers["set-cookie"]) == behind_proxy


SIGNAL_ANOTHER_THREAD = """
import signal, sys, threading
from pathlib import Path
from memvet.cli.options import Stores
from memvet.cli.serve import Listening, run_server

later = threading.Timer(0.5, lambda: signal.pthread_kill(threading.get_ident(), signal.SIGTERM))
run_server(Stores(data=Path(sys.argv[1]), model=sys.argv[2]), Listening(port=0), on_ready=lambda _: later.start())
"""


def test_it_stops_whichever_thread_the_signal_lands_on(tmp_path):
    command = [*warm_python(), "-c", SIGNAL_ANOTHER_THREAD, tmp_path / "data", SMALL_MODEL]
    subprocess.run(command, check=True, timeout=60)
