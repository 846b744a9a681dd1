"""The Compose file against the commands that it runs. Nothing here starts a container."""

import yaml
from typer.main import get_command

from memvet.cli.main import app
from tests.harness import ROOT
from tests.infrastructure.qdrant import IMAGE

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_memvets_services_use_only_options_and_variables_that_their_commands_have():
    for service in (SERVICES["migrate"], SERVICES["worker"], SERVICES["api"]):
        name, *arguments = service["command"]
        command = get_command(app).commands[name]
        command.make_context(name, arguments)
        ours = {variable for variable in service["environment"] if variable.startswith("MEMVET_")}
        unused = {"MEMVET_METRICS_TOKEN"} if name == "migrate" else set()
        assert ours - {parameter.envvar for parameter in command.params} == unused
        for volume in service["volumes"]:  # Otherwise root would own it.
            assert f" {volume.partition(':')[2]}" in (ROOT / "Dockerfile").read_text()


def test_the_key_file_and_the_journal_stay_where_a_running_deployment_has_them():
    environment, volumes = SERVICES["migrate"]["environment"], SERVICES["migrate"]["volumes"]
    assert environment["MEMVET_MASTER_KEY"] == "/keys/master.key" and "keys:/keys" in volumes
    assert environment["MEMVET_JOURNAL"] == "/journal/removals.jsonl" and "journal:/journal" in volumes


def test_ports_are_published_on_loopback_and_every_store_needs_a_credential():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert ports and all(port.startswith("127.0.0.1:") for port in ports)
    ours, kafka = SERVICES["worker"]["environment"], SERVICES["kafka"]["environment"]
    for secret in ("PGPASSWORD", "MEMVET_QDRANT_API_KEY", "MEMVET_KAFKA_PASSWORD", "MEMVET_METRICS_TOKEN"):
        assert ours[secret].startswith("${") and ":?" in ours[secret]
    protocols = dict(pair.split(":") for pair in kafka["KAFKA_LISTENER_SECURITY_PROTOCOL_MAP"].split(","))
    for name, address in (listener.split("://") for listener in kafka["KAFKA_LISTENERS"].split(",")):
        assert protocols[name].startswith("SASL_") or address.startswith("127.0.0.1:")
    assert SERVICES["qdrant"]["image"].startswith(IMAGE)
