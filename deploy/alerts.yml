# Prometheus rules for `latency-breakdown serve`, scraped as the job "wirelat".
# The limit of 10 ms is an example. Any bucket's bound can stand in `le`.
groups:
  - name: wirelat
    rules:
      - alert: WirelatSlowMessages
        expr: |
          1 - rate(wirelat_message_duration_seconds_bucket{le="0.01"}[5m])
            / ignoring (le) rate(wirelat_message_duration_seconds_count[5m]) > 0.01
          and ignoring (le) rate(wirelat_message_duration_seconds_count[5m]) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the messages that {{ $labels.process }}
            {{ $labels.direction }}s on port {{ $labels.port }} spend over 10 ms in {{ $labels.instance }}
          description: On that host, `latency-breakdown --slower-than 10ms` says why.

      - alert: WirelatThrottled
        expr: rate(wirelat_slow_messages_total{cause="cgroup_throttle"}[5m]) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A CPU quota is delaying messages on {{ $labels.instance }}
          description: On that host, `latency-breakdown --slower-than 10ms` names the cgroup.

      - alert: WirelatQueueDrops
        expr: |
          rate(wirelat_dropped_packets_total{reason=~"SOCKET_RCVBUFF|SOCKET_BACKLOG|CPU_BACKLOG|QDISC_.*|FQ_.*|FULL_RING"}[5m]) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A full queue on {{ $labels.instance }} is dropping packets ({{ $labels.reason }})
          description: On that host, `latency-breakdown record` lists their addresses and ports.

      - alert: WirelatMissingMessages
        expr: |
          sum by (job, instance) (rate(wirelat_missed_total{reason=~"untimed|unreadable|probe_skipped"}[5m]))
            > 0.1 * sum by (job, instance) (rate(wirelat_message_duration_seconds_count[5m])) + 1
        for: 30m
        labels:
          severity: info
        annotations:
          summary: The histograms of {{ $labels.instance }} leave out over a tenth of its messages
          description: wirelat_missed_total has the reasons.

      - alert: WirelatOutOfLabels
        expr: wirelat_flows >= wirelat_flows_limit
        for: 30m
        labels:
          severity: info
        annotations:
          summary: New flows on {{ $labels.instance }} are counted as "(others)"
          description: Narrow the filters, or raise --max-flows.

      - alert: WirelatDown
        expr: up{job="wirelat"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Prometheus cannot scrape {{ $labels.instance }}
          description: On that host, see `journalctl -u latency-breakdown`.
