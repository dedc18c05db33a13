# OURS becomes the selector of this release's series. Each alert has its section in docs/how-to/runbooks.md.
- alert: StenopoolApiDown
  expr: absent(stenopool_ledger_up{OURS})
  for: 5m
  severity: critical
  summary: No API pod gives metrics.
- alert: StenopoolLedgerDown
  expr: max(stenopool_ledger_up{OURS}) == 0
  for: 2m
  severity: critical
  summary: The API cannot reach Postgres.
- alert: StenopoolBacklogStalled
  expr: >-
    max by (model) (stenopool_backlog_audio_seconds{OURS}) > 0
    unless sum by (model) (increase(stenopool_audio_seconds_total{OURS}[10m])) > 0
  for: 20m
  severity: critical
  summary: Audio waits for {{ $labels.model }}, and none is being transcribed.
- alert: StenopoolDeliveryLate
  expr: max by (kind) (stenopool_oldest_wait_seconds{OURS, kind=~"list|export|notify|look|clean"}) > 900
  for: 10m
  severity: warning
  summary: Steps of the kind {{ $labels.kind }} have waited over 15 minutes.
- alert: StenopoolLeasesLost
  expr: sum(increase(stenopool_lost_leases_total{OURS}[10m])) > 0
  for: 45m
  severity: warning
  summary: Workers keep dying without handing their work back.
- alert: StenopoolStepsRetrying
  expr: sum by (kind) (increase(stenopool_retries_total{OURS}[5m])) > 3
  for: 15m
  severity: warning
  summary: Steps of the kind {{ $labels.kind }} keep meeting errors.
- alert: StenopoolJobsFailing
  expr: >-
    sum by (code) (increase(stenopool_job_failures_total{OURS,
    code=~"attempts_exhausted|internal_error|object_missing|export_failed"}[15m])) > 0
  for: 1m
  severity: warning
  summary: Jobs fail with {{ $labels.code }}, which is not their recordings' fault.
- alert: StenopoolApiErrors
  expr: >-
    sum(rate(stenopool_api_replies_total{OURS, status="5xx"}[5m]))
    / sum(rate(stenopool_api_replies_total{OURS}[5m])) > 0.05
  for: 10m
  severity: warning
  summary: Over 5% of the API's replies are server errors.
- alert: StenopoolWatchFailing
  expr: max(stenopool_watches_failing{OURS}) > 0
  for: 5m
  severity: warning
  summary: A watch keeps failing to look at its prefix, so new recordings are not transcribed.
