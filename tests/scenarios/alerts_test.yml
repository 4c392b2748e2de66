# For `promtool test rules`: each alert fires for the host "bad", and not for the host "good".
rule_files: [../../deploy/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'wirelat_message_duration_seconds_bucket{instance="bad", le="0.01"}', values: 0+900x40 }
      - { series: 'wirelat_message_duration_seconds_count{instance="bad"}', values: 0+1000x40 }
      - { series: 'wirelat_slow_messages_total{instance="bad", cause="cgroup_throttle"}', values: 0+60x40 }
      - { series: 'wirelat_dropped_packets_total{instance="bad", reason="QDISC_DROP"}', values: 0+600x40 }
      - { series: 'wirelat_missed_total{instance="bad", reason="untimed"}', values: 0+600x40 }
      - { series: 'wirelat_flows{instance="bad"}', values: 50x40 }
      - { series: 'wirelat_flows_limit{instance="bad"}', values: 50x40 }
      - { series: 'up{instance="bad", job="wirelat"}', values: 0x40 }
      - { series: 'wirelat_message_duration_seconds_bucket{instance="good", le="0.01"}', values: 0+999x40 }
      - { series: 'wirelat_message_duration_seconds_count{instance="good"}', values: 0+1000x40 }
      - { series: 'wirelat_slow_messages_total{instance="good", cause="cgroup_throttle"}', values: 0+1x40 }
      - { series: 'wirelat_dropped_packets_total{instance="good", reason="NO_SOCKET"}', values: 0+600x40 }
      - { series: 'wirelat_missed_total{instance="good", reason="untimed"}', values: 0+10x40 }
      - { series: 'wirelat_flows{instance="good"}', values: 49x40 }
      - { series: 'wirelat_flows_limit{instance="good"}', values: 50x40 }
      - { series: 'up{instance="good", job="wirelat"}', values: 1x40 }
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 38m
        exp_samples: [{ labels: '{instance="bad"}', value: 6 }]
