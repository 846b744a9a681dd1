import re
import subprocess

import yaml
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from memvet.services.reports.health import exposition
from memvet.services.runtime import metrics
from memvet.web.app import monitoring_app
from memvet.web.options import Options
from tests.harness import ROOT, SUBJECT, TENANT

ALERTS = ROOT / "deploy" / "alerts.yml"
RULE_LIST = [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]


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
        ("memvet_reasons_total", held.reasons[0].code, "quarantined"),
    ]:
        assert after[counter] - before.get(counter, 0) == 1
    for stage, batches in {"screen": 2, "embed": 1, "decide": 2}.items():  # What is held is not embedded.
        assert (
            after["memvet_stage_seconds_count", stage] - before["memvet_stage_seconds_count", stage]
            == batches
        )
    assert (after["memvet_outbox_depth", "index"], after["memvet_queue_items",]) == (1, 1)
    assert after["memvet_queue_age_seconds",] >= 2 * 86400
    assert not re.search(f"{TENANT}|{SUBJECT}|diabetes", exposition(gate.deployment).decode())


def test_every_metric_label_and_alert_in_the_rules_exists_and_is_in_the_runbook(gate):
    gate.admit("I have diabetes")
    metrics.LAG.labels("0").set(0)  # A worker's alone.
    metrics.RETRIES.labels("decide")
    families = list(text_string_to_metric_families(exposition(gate.deployment).decode()))
    labels_of = {one.name: set(one.labels) for family in families for one in family.samples}
    runbook = (ROOT / "docs" / "operations.md").read_text()
    for rule in RULE_LIST:
        named = re.findall(r"(?<![:\w])memvet_\w+", rule["expr"])
        assert set(named) <= set(labels_of)
        grouped = {*re.findall(r"by \((\w+)\)", rule["expr"]), *re.findall(r"(\w+)=~?\"", rule["expr"])}
        assert grouped - {"job"} <= {label for name in named for label in labels_of[name]}
        assert "alert" not in rule or f"`{rule['alert']}`" in runbook
    assert [one.name for one in families if one.name.removesuffix("_created") not in runbook] == []


def test_the_alerts_fire_when_they_should_and_only_then(tmp_path, promtool):
    def decisions(outcome, writer, values):
        return f'memvet_decisions_total{{outcome="{outcome}", writer="{writer}"}}', values

    # Three steady hours at a sample a minute, and then half an hour of each trouble.
    steady = [('up{job="memvet"}', "1x210"), decisions("admitted", "crm", "0+100x210")]
    troubles = {
        None: [("memvet_lag_records", "500x210"), decisions("rejected", "crm", "0+5x210")],
        "MemvetOutcomeSwing": [decisions("rejected", "crm", "_x180 0+50x30")],
        "MemvetRunawayWriter": [decisions("admitted", "booking", "0+10x180 1800+600x30")],
        "MemvetBudgetsRefusing": [
            ('memvet_reasons_total{outcome="rejected", code="budget.run"}', "0x180 0+9x30")
        ],
        "MemvetLag": [(f'memvet_lag_records{{partition="{one}"}}', "0x180 6000x30") for one in (0, 1)],
        "MemvetSlowDecisions": [
            (f'memvet_decision_delay_seconds_bucket{{le="{bound}"}}', f"0+{step}x210")
            for bound, step in {"60.0": 90, "600.0": 100, "+Inf": 100}.items()
        ],
        "MemvetOutboxDeep": [('memvet_outbox_depth{channel="index"}', "0x180 5000x30")],
        "MemvetQueueOld": [("memvet_queue_age_seconds", "600000+60x210")],
        "MemvetDown": [('up{job="memvet", instance="b"}', "1x180 0x30")],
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
