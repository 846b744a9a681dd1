# Prometheus alert rules. They expect every worker and server to be scraped under the job `memvet`.
# The thresholds are starting points: docs/operations.md says what each alert means, and what to do.
groups:
  - name: memvet-decisions
    rules:
      - record: outcome:memvet_decisions:share15m
        expr: sum by (outcome) (rate(memvet_decisions_total[15m])) / ignoring (outcome) group_left sum(rate(memvet_decisions_total[15m]))
      - record: outcome:memvet_decisions:share1d
        expr: sum by (outcome) (rate(memvet_decisions_total[1d] offset 1h)) / ignoring (outcome) group_left sum(rate(memvet_decisions_total[1d] offset 1h))
      - record: writer:memvet_decisions:rate10m
        expr: sum by (writer) (rate(memvet_decisions_total[10m]))
      - record: writer:memvet_decisions:usual
        # Not a rate over the day, which would count the hours before a first scrape as idle.
        expr: avg_over_time(writer:memvet_decisions:rate10m[1d] offset 1h)

      - alert: MemvetOutcomeSwing
        expr: |
          abs(
            outcome:memvet_decisions:share15m
            - (outcome:memvet_decisions:share1d or 0 * outcome:memvet_decisions:share15m)
          ) > 0.2
          and on () sum(increase(memvet_decisions_total[15m])) > 100
          and on () sum(increase(memvet_decisions_total[1d] offset 1h)) > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The share of {{ $labels.outcome }} candidates is over 20 points from the last day's.

      - alert: MemvetRunawayWriter
        expr: |
          (writer:memvet_decisions:rate10m > 1 unless writer:memvet_decisions:rate10m < 5 * writer:memvet_decisions:usual)
          and on () count(writer:memvet_decisions:usual)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.writer }} writes over once a second, and five times as fast as in the last day."

      - alert: MemvetBudgetsRefusing
        expr: sum(increase(memvet_reasons_total{outcome="rejected", code=~"budget\\..+"}[15m])) > 50
        labels: {severity: warning}
        annotations:
          summary: Budgets have refused over 50 writes in 15 minutes.

  - name: memvet-backlogs
    rules:
      - alert: MemvetLag
        # Just after a rebalance two workers may report one partition.
        expr: sum(max by (partition) (memvet_lag_records)) > 10000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 10,000 candidates wait on the topic, which forgets them at its TTL.

      - alert: MemvetSlowDecisions
        expr: histogram_quantile(0.99, sum by (le) (rate(memvet_decision_delay_seconds_bucket[10m]))) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One candidate in a hundred waits over a minute for its decision.

      - alert: MemvetOutboxDeep
        expr: max by (channel) (memvet_outbox_depth) > 1000
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 1,000 changes wait for the {{ $labels.channel }}, and removals with them.

      - alert: MemvetQueueOld
        expr: max(memvet_queue_age_seconds) > 7 * 86400
        labels: {severity: warning}
        annotations:
          summary: A review item has waited over a week.

  - name: memvet-stores
    rules:
      - alert: MemvetDown
        expr: up{job="memvet"} == 0 or absent(up{job="memvet"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A memvet process cannot be scraped.

      - alert: MemvetLedgerDown
        expr: memvet_ledger_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the ledger."

      - alert: MemvetWorkerPaused
        expr: sum by (step) (rate(memvet_retries_total[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Workers keep repeating the step {{ $labels.step }}, because a store is down.
