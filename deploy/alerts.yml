# Prometheus alert rules. They expect every worker and server to be scraped under the job `memvet`.
# The thresholds are starting points: each alert's `runbook` is the place in the manual that says what to do.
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
          runbook: docs/guides/monitoring.md#outcomes-have-shifted

      - alert: MemvetRunawayWriter
        expr: |
          (writer:memvet_decisions:rate10m > 1 unless writer:memvet_decisions:rate10m < 5 * writer:memvet_decisions:usual)
          and on () count(writer:memvet_decisions:usual)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.writer }} writes over once a second, and five times as fast as in the last day."
          runbook: docs/guides/monitoring.md#a-writer-misbehaves

      - alert: MemvetEarlierSealingKey
        expr: sum by (writer) (increase(memvet_earlier_key_records_total[1h])) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.writer }} still seals to a key from before the last rotation."
          runbook: docs/guides/monitoring.md#a-writer-misbehaves

  - name: memvet-bursts
    rules:
      # A labelled counter begins with its first event, and increase() cannot see what came before the first
      # scrape. So one that was created within the window counts in full.
      - record: writer:memvet_rejections:increase15m
        expr: |
          sum by (writer) (
            (memvet_decisions_total{outcome="rejected"} and time() - memvet_decisions_created < 900)
            or increase(memvet_decisions_total{outcome="rejected"}[15m])
          )
      - record: writer:memvet_supersessions:increase15m
        expr: |
          sum by (writer) (
            (memvet_supersessions_total and time() - memvet_supersessions_created < 900)
            or increase(memvet_supersessions_total[15m])
          )
      - record: writer:memvet_budget_refusals:increase15m
        expr: |
          sum by (writer) (
            (memvet_reasons_total{outcome="rejected", code=~"budget\\..+"} and time() - memvet_reasons_created < 900)
            or increase(memvet_reasons_total{outcome="rejected", code=~"budget\\..+"}[15m])
          )

      - alert: MemvetBudgetsRefusing
        expr: writer:memvet_budget_refusals:increase15m > 50
        labels: {severity: warning}
        annotations:
          summary: Budgets have refused over 50 writes of {{ $labels.writer }} in 15 minutes.
          runbook: docs/guides/monitoring.md#a-writer-misbehaves

      - alert: MemvetRejectionBurst
        expr: |
          writer:memvet_rejections:increase15m > 50
          unless writer:memvet_rejections:increase15m < 5 * avg_over_time(writer:memvet_rejections:increase15m[1d] offset 15m)
        labels: {severity: warning}
        annotations:
          summary: Over 50 writes of {{ $labels.writer }} were rejected in 15 minutes, five times as many as is usual.
          runbook: docs/guides/monitoring.md#a-writer-misbehaves

      - alert: MemvetSupersessionBurst
        expr: |
          writer:memvet_supersessions:increase15m > 50
          unless writer:memvet_supersessions:increase15m < 5 * avg_over_time(writer:memvet_supersessions:increase15m[1d] offset 15m)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.writer }} replaced over 50 memories in 15 minutes, five times as many as is usual."
          runbook: docs/guides/monitoring.md#a-writer-misbehaves

  - name: memvet-backlogs
    rules:
      - alert: MemvetLag
        # Just after a rebalance two workers may report one partition.
        expr: sum(max by (partition) (memvet_lag_records)) > 10000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 10,000 candidates wait on the topic, which forgets them at its TTL.
          runbook: docs/guides/monitoring.md#work-is-piling-up

      - alert: MemvetSlowDecisions
        expr: histogram_quantile(0.99, sum by (le) (rate(memvet_decision_delay_seconds_bucket[10m]))) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One candidate in a hundred waits over a minute for its decision.
          runbook: docs/guides/monitoring.md#work-is-piling-up

      - alert: MemvetOutboxDeep
        expr: max by (channel) (memvet_outbox_depth) > 1000
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 1,000 changes wait for the {{ $labels.channel }}, and removals with them.
          runbook: docs/guides/monitoring.md#work-is-piling-up

      - alert: MemvetQueueOld
        expr: max by (tenant) (memvet_tenant_queue_age_seconds) > 7 * 86400
        labels: {severity: warning}
        annotations:
          summary: A review item of {{ $labels.tenant }} has waited over a week.
          runbook: docs/guides/monitoring.md#work-is-piling-up

      - alert: MemvetRemovalStuck
        expr: max(memvet_removal_wait_seconds) > 900
        labels: {severity: critical}
        annotations:
          summary: An erasure or a revocation is still not complete after 15 minutes.
          runbook: docs/guides/monitoring.md#work-is-piling-up

  - name: memvet-stores
    rules:
      - alert: MemvetDown
        expr: up{job="memvet"} == 0 or absent(up{job="memvet"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A memvet process cannot be scraped.
          runbook: docs/guides/monitoring.md#a-process-fails

      - alert: MemvetLedgerDown
        expr: memvet_ledger_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to the ledger."
          runbook: docs/guides/monitoring.md#a-store-is-down

      - alert: MemvetJournalDown
        expr: memvet_journal_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the journal, so nothing can be erased or revoked."
          runbook: docs/guides/monitoring.md#a-store-is-down

      - alert: MemvetIndexDown
        expr: memvet_index_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot search the index."
          runbook: docs/guides/monitoring.md#a-store-is-down

      - alert: MemvetIndexRefusing
        expr: max(memvet_index_refused) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The index refuses some memories, so no search finds them.
          runbook: docs/guides/monitoring.md#work-is-piling-up

      - alert: MemvetRequestsFailing
        expr: |
          sum by (route) (rate(memvet_http_requests_total{status=~"5.."}[5m]))
          > 0.05 * sum by (route) (rate(memvet_http_requests_total[5m]))
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over one request in twenty to {{ $labels.route }} fails.
          runbook: docs/guides/monitoring.md#a-process-fails

      - alert: MemvetWorkerPaused
        expr: sum by (step) (rate(memvet_retries_total[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Workers keep repeating the step {{ $labels.step }}, because a store is down.
          runbook: docs/guides/monitoring.md#a-store-is-down
