# Alert rules for Prometheus. They assume that the scrape job is named `onceward`.
# Every process reports the totals of the whole database, hence max() and never sum() across them.
groups:
  - name: onceward
    rules:
      - alert: OncewardDown
        expr: up{job="onceward"} == 0 or absent(up{job="onceward"})
        for: 2m
        labels: {severity: page}
        annotations:
          summary: A process of Onceward cannot be scraped.

      - alert: OncewardDatabaseUnavailable
        expr: min by (job, instance) (onceward_database_up) == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot use the database, so it admits and sends nothing."

      - alert: OncewardDispatcherSilent
        expr: min by (job) (onceward_dispatcher_heartbeat_age_seconds) > 30
        for: 1m
        labels: {severity: page}
        annotations:
          summary: No dispatcher is at work. Run `onceward doctor`.

      - alert: OncewardSendsHeld
        expr: max by (job) (onceward_sends_held) == 1
        for: 1m
        labels: {severity: page}
        annotations:
          summary: A failover or a restore holds all sends. Run `onceward doctor`.

      - alert: OncewardDutyFailing
        expr: onceward_duty_failing == 1
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "The {{ $labels.duty }} of {{ $labels.instance }} keeps failing. Read its log."

      - alert: OncewardTimersLate
        expr: max by (job) (onceward_timers_late_seconds) > 60
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Expiries and lapsed leases are not being applied.

      - alert: OncewardKeyAboutToLapse
        expr: min by (job) (onceward_nearest_key_deadline_seconds) < 1800
        for: 2m
        labels: {severity: page}
        annotations:
          summary: An effect in doubt can be resent safely for less than 30 minutes more.

      - alert: OncewardBacklog
        expr: max by (job, provider) (onceward_oldest_due_seconds) > 300
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Calls to {{ $labels.provider }} are {{ $value | humanizeDuration }} late."

      - alert: OncewardBreakerOpen
        expr: max by (job, provider) (onceward_breaker_open) == 1
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.provider }} keeps failing, so its sends are held back."

      - alert: OncewardTenantsHeld
        expr: max by (job, provider, health) (onceward_accounts_in_trouble{health=~"unavailable|breaker_open"}) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value }} tenants' accounts at {{ $labels.provider }} are held: {{ $labels.health }}."

      - alert: OncewardProviderUnavailable
        expr: max by (job, provider) (onceward_provider_unavailable) == 1
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.provider }} has no worker, or its MCP server does not start."

      - alert: OncewardAnswersLost
        expr: >
          max by (job, provider) (increase(onceward_calls_total{task="send", observation="unknown"}[10m])) > 5
        labels: {severity: ticket}
        annotations:
          summary: "Sends to {{ $labels.provider }} are ending in doubt."

      - alert: OncewardProviderSlow
        expr: >
          histogram_quantile(0.95, max by (job, provider, le)
            (rate(onceward_call_duration_seconds_bucket{task="send"}[10m]))) > 5
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "One in twenty sends to {{ $labels.provider }} takes over 5 seconds."

      - alert: OncewardNeedsOperator
        expr: max by (job) (onceward_effects_needing_operator) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value }} effects wait for an operator. Run `onceward effects summary`."

      - alert: OncewardUnresolvedForADay
        expr: max by (job) (onceward_oldest_unresolved_seconds) > 86400
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: An effect that was admitted over a day ago is unresolved.

      - alert: OncewardPauseForgotten
        expr: max by (job) (onceward_pauses) > 0
        for: 4h
        labels: {severity: ticket}
        annotations:
          summary: A pause has been in force for four hours.
