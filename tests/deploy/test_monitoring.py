import json
import re
import shutil
import subprocess

import psycopg
import yaml
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from memvet.services.reports.health import exposition, is_ready
from memvet.services.runtime import metrics
from memvet.web.app import create_app, monitoring_app
from memvet.web.options import Options
from tests.harness import REVIEWER, ROOT, SUBJECT, TENANT
from tests.infrastructure.host import LOOPBACK, free_port
from tests.use_cases import erase_subject

ALERTS = ROOT / "deploy" / "alerts.yml"
RULE_LIST = [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]
PANELS = json.loads((ROOT / "deploy" / "grafana.json").read_text())["panels"]
QUERIES = [
    target["expr"].replace("$__rate_interval", "5m") for panel in PANELS for target in panel["targets"]
]


def samples(gate):
    families = text_string_to_metric_families(exposition(gate.deployment).decode())
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def test_the_metrics_count_outcomes_by_reason_stage_times_the_outbox_and_the_queues_age(gate, make_gate):
    gate.remember()
    before = samples(gate)
    held = gate.admit("I have diabetes")
    make_gate().remember("Likes quiet hotels")  # The first holds the index, so this waits in the outbox.
    gate.advance(days=2)
    after = samples(gate)
    for counter in [
        ("memvet_decisions_total", "quarantined", "operator"),
        ("memvet_reasons_total", held.reasons[0].code, "quarantined", "operator"),
    ]:
        assert after[counter] - before.get(counter, 0) == 1
    for stage, batches in {"screen": 2, "embed": 1, "decide": 2}.items():  # What is held is not embedded.
        assert (
            after["memvet_stage_seconds_count", stage] - before["memvet_stage_seconds_count", stage]
            == batches
        )
    assert (after["memvet_outbox_depth", "index"], after["memvet_queue_items",]) == (1, 1)
    assert after["memvet_queue_age_seconds",] >= 2 * 86400
    assert not re.search(f"{SUBJECT}|diabetes", exposition(gate.deployment).decode())


def test_each_tenants_queue_has_its_own_figures_until_it_is_empty(gate):
    gate.admit("I have diabetes")
    gate.advance(days=2)
    for text in ("I have asthma", "I am a Catholic"):
        gate.admit(text, tenant_id='other "bank"')
    now = samples(gate)
    assert (now["memvet_tenant_queue_items", TENANT], now["memvet_tenant_queue_items", 'other "bank"']) == (
        1,
        2,
    )
    ages = [now["memvet_tenant_queue_age_seconds", tenant] for tenant in (TENANT, 'other "bank"')]
    assert ages[0] >= 2 * 86400 > ages[1]
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    assert ("memvet_tenant_queue_items", TENANT) not in samples(gate)


def test_supersessions_are_counted_by_writer_and_a_repeat_is_none(gate):
    counter = ("memvet_supersessions_total", "operator")
    gate.remember("Prefers aisle seats", key="seat")
    before = samples(gate).get(counter, 0)
    for _ in range(2):
        gate.remember("Prefers window seats", key="seat")
    assert samples(gate)[counter] - before == 1


def test_a_removal_is_counted_and_is_incomplete_until_the_index_has_it(gate, make_gate, monkeypatch):
    monkeypatch.setattr("memvet.services.removal.receipts._PATIENCE_SECONDS", 0)
    gate.remember()
    assert samples(gate)["memvet_removals", "subject"] == 0
    erase_subject(make_gate().deployment, TENANT, SUBJECT, REVIEWER)  # The first holds the index.
    gate.advance(hours=1)
    waiting = samples(gate)
    assert (waiting["memvet_removals", "subject"], waiting["memvet_removals_incomplete",]) == (1, 1)
    assert waiting["memvet_removal_wait_seconds",] >= 3600
    gate.indexed()
    assert samples(gate)["memvet_removals_incomplete",] == samples(gate)["memvet_removal_wait_seconds",] == 0


def test_requests_are_counted_by_route_and_never_by_what_a_caller_typed(gate):
    counter = ("memvet_http_requests_total", "GET", "/v1/tenants/{tenant}/queue", "401")
    before = samples(gate).get(counter, 0)
    with TestClient(create_app(gate.deployment)) as client:
        client.get("/v1/tenants/typed/queue")
        client.request("TYPED", "/typed")
    assert samples(gate)[counter] - before == 1
    assert "typed" not in exposition(gate.deployment).decode().lower()


def test_every_metric_and_label_in_the_rules_and_the_dashboard_exists(gate):
    gate.admit("I have diabetes")
    for seat in ("aisle", "window"):
        gate.remember(f"Prefers {seat} seats", key="seat")
    with TestClient(create_app(gate.deployment)) as client:
        client.get("/metrics")
    metrics.LAG.labels("0").set(0)  # A worker's alone.
    metrics.RETRIES.labels("decide")
    metrics.EARLIER_KEY.labels("crm")
    families = list(text_string_to_metric_families(exposition(gate.deployment).decode()))
    labels_of = {one.name: set(one.labels) for family in families for one in family.samples}
    for rule in [*RULE_LIST, *({"expr": query} for query in QUERIES)]:
        assert set(re.findall(r"\w+:\w+:\w+", rule["expr"])) <= {other.get("record") for other in RULE_LIST}
        named = re.findall(r"(?<![:\w])memvet_\w+", rule["expr"])
        assert set(named) <= set(labels_of)
        grouped = {*re.findall(r"by \((\w+)\)", rule["expr"]), *re.findall(r"(\w+)=~?\"", rule["expr"])}
        assert grouped - {"job"} <= {label for name in named for label in labels_of[name]}


def test_each_alert_links_to_the_section_that_says_what_to_do():
    for rule in (rule for rule in RULE_LIST if "alert" in rule):
        page, anchor = rule["annotations"]["runbook"].split("#")
        sections = (section.split("\n", 1) for section in (ROOT / page).read_text().split("\n## "))
        texts = {heading.lower().replace(" ", "-"): text for heading, text in sections}
        assert f"`{rule['alert']}`" in texts[anchor]


def test_the_alerts_fire_when_they_should_and_only_then(tmp_path, promtool):
    def decisions(outcome, writer, values):
        return f'memvet_decisions_total{{outcome="{outcome}", writer="{writer}"}}', values

    def burst(name, labels, count, created=200 * 60):
        """A counter that Prometheus first sees at its final value, ten minutes before the end."""
        return [
            (f"{name}_total{{{labels}}}", f"_x200 {count}x10"),
            (f"{name}_created{{{labels}}}", f"_x200 {created}x10"),
        ]

    def requests(status, values):
        return f'memvet_http_requests_total{{route="/v1/recall", status="{status}"}}', values

    # Three steady hours at a sample a minute, and then half an hour of each trouble.
    steady = [
        ('up{job="memvet"}', "1x210"),
        decisions("admitted", "crm", "0+100x210"),
        requests(200, "0+100x210"),
    ]
    troubles = {
        None: [
            ("memvet_lag_records", "500x210"),
            decisions("rejected", "crm", "0+5x210"),
            ('memvet_supersessions_total{writer="crm"}', "0+20x210"),
            requests(503, "0+1x210"),
            ('memvet_earlier_key_records_total{writer="crm"}', "0x90 0+50x5 250x115"),
            *burst("memvet_supersessions", 'writer="first scraped long after it began"', 5000, created=0),
        ],
        "MemvetOutcomeSwing": [decisions("quarantined", "crm", "_x180 0+50x30")],
        "MemvetRunawayWriter": [decisions("admitted", "booking", "0+10x180 1800+600x30")],
        "MemvetBudgetsRefusing": burst(
            "memvet_reasons", 'outcome="rejected", code="budget.run", writer="crm"', 390
        ),
        "MemvetRejectionBurst": burst("memvet_decisions", 'outcome="rejected", writer="crm"', 60),
        "MemvetSupersessionBurst": [('memvet_supersessions_total{writer="crm"}', "0+2x200 600x9")],
        "MemvetRemovalStuck": [("memvet_removal_wait_seconds", "0x180 0+60x30")],
        "MemvetIndexRefusing": [("memvet_index_refused", "0x180 3x30")],
        "MemvetIndexDown": [("memvet_index_up", "1x180 0x30")],
        "MemvetRequestsFailing": [requests(503, "_x180 0+20x30")],
        "MemvetLag": [(f'memvet_lag_records{{partition="{one}"}}', "0x180 6000x30") for one in (0, 1)],
        "MemvetSlowDecisions": [
            (f'memvet_decision_delay_seconds_bucket{{le="{bound}"}}', f"0+{step}x210")
            for bound, step in {"60.0": 90, "600.0": 100, "+Inf": 100}.items()
        ],
        "MemvetOutboxDeep": [('memvet_outbox_depth{channel="index"}', "0x180 5000x30")],
        "MemvetQueueOld": [('memvet_tenant_queue_age_seconds{tenant="a"}', "600000+60x210")],
        "MemvetDown": [('up{job="memvet", instance="b"}', "1x180 0x30")],
        "MemvetJournalDown": [("memvet_journal_up", "1x180 0x30")],
        "MemvetEarlierSealingKey": [('memvet_earlier_key_records_total{writer="crm"}', "0+1x210")],
        "MemvetLedgerDown": [("memvet_ledger_up", "1x180 0x30")],
        "MemvetWorkerPaused": [('memvet_retries_total{step="decide"}', "0x180 0+12x30")],
    }
    assert set(troubles) == {rule.get("alert") for rule in RULE_LIST}
    cases = [
        {
            "interval": "1m",
            "input_series": [{"series": name, "values": values} for name, values in [*steady, *series]],
            "promql_expr_test": [
                {
                    "expr": 'group by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "210m",
                    "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
                }
            ],
        }
        for alert, series in troubles.items()
    ]
    (tmp_path / "cases.yml").write_text(
        yaml.safe_dump({"rule_files": [str(ALERTS)], "evaluation_interval": "5m", "tests": cases})
    )
    result = subprocess.run(
        [promtool, "test", "rules", tmp_path / "cases.yml"], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_prometheus_takes_the_dashboards_queries_and_our_metrics(gate, tmp_path, promtool):
    rules = [{"record": f"query:{number}", "expr": query} for number, query in enumerate(QUERIES)]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}))
    subprocess.run([promtool, "check", "rules", tmp_path / "rules.yml"], check=True)
    gate.admit("I have diabetes")
    subprocess.run([promtool, "check", "metrics"], input=exposition(gate.deployment), check=True)


def test_a_server_is_not_ready_while_its_qdrant_is_down(make_gate):
    gate = make_gate(qdrant=f"http://{LOOPBACK}:{free_port()}")
    with TestClient(create_app(gate.deployment)) as client:
        assert [client.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
    assert (samples(gate)["memvet_ledger_up",], samples(gate)["memvet_index_up",]) == (1, 0)


def test_a_journal_that_is_gone_shows_though_recalls_go_on(gate):
    assert samples(gate)["memvet_journal_up",] == 1
    gate.settings.journal_file.unlink()
    assert samples(gate)["memvet_journal_up",] == 0 and is_ready(gate.deployment)


def test_a_full_disk_is_not_ready(gate, monkeypatch):
    assert is_ready(gate.deployment)
    full = shutil.disk_usage(gate.settings.data)._replace(free=2**20)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    assert not is_ready(gate.deployment)
    assert samples(gate)["memvet_ledger_up",] == 0


def test_a_read_only_database_is_not_ready(make_gate, postgres):
    url = postgres.new_database()
    gate = make_gate(ledger=url)
    assert is_ready(gate.deployment)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {connection.info.dbname} SET default_transaction_read_only = on")
    gate.deployment.ledger.close()  # The setting holds from the next connection.
    assert not is_ready(gate.deployment)


def test_a_workers_probes_are_open_and_its_metrics_need_the_token(gate):
    ready = []
    options = Options(metrics_token="scrape", is_ready=lambda: bool(ready))
    with TestClient(monitoring_app(gate.deployment, options)) as client:
        assert client.get("/v1/tenants/a/queue").status_code == 404
        assert [client.get(path).status_code for path in ("/healthz", "/readyz", "/metrics")] == [
            200,
            503,
            401,
        ]
        ready.append(True)
        assert client.get("/readyz").status_code == 200
        assert (
            "memvet_ledger_up 1.0" in client.get("/metrics", headers={"Authorization": "Bearer scrape"}).text
        )


def test_the_metrics_still_answer_and_say_so_when_the_ledger_is_down(gate):
    gate.close()
    gate.settings.data.rename(gate.settings.data.with_name("moved"))
    assert samples(gate)["memvet_ledger_up",] == 0
