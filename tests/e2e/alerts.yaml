rule_files: [../../deploy/helm/startgate/files/alerts.yaml]
tests:
  - name: all is well
    interval: 1m
    input_series:
      - {series: startgate_config_valid, values: 1x40}
      - {series: startgate_certificate_expiry_timestamp_seconds, values: 600000x40}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="pods.startgate.internal"}', values: 3x40}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="another"}', values: 0+1x40}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}
  - name: the first failure, a bad edit on one replica, and a certificate near its end
    interval: 1m
    input_series:
      - {series: 'startgate_config_valid{pod="a"}', values: 1x40}
      - {series: 'startgate_config_valid{pod="b"}', values: 0x40}
      - {series: startgate_certificate_expiry_timestamp_seconds, values: 40000x40}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="pods.startgate.internal"}', values: _x27 1x13}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="StartgateFailingOpen"}', value: 1}
          - {labels: '{alertname="StartgateBadConfig"}', value: 1}
          - {labels: '{alertname="StartgateCertificateExpiring"}', value: 1}
  - name: no replica is left
    interval: 1m
    input_series:
      - {series: 'apiserver_admission_webhook_fail_open_count{name="pods.startgate.internal"}', values: 0+5x40}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="StartgateFailingOpen"}', value: 1}
          - {labels: '{alertname="StartgateDown"}', value: 1}
