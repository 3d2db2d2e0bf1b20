groups:
  - name: startgate
    rules:
      - alert: StartgateFailingOpen
        # The series is born with the first failure, which increase() alone would miss.
        expr: |
          sum(
            increase(apiserver_admission_webhook_fail_open_count{name="pods.startgate.internal"}[10m]) > 0
            or (
              apiserver_admission_webhook_fail_open_count{name="pods.startgate.internal"} > 0
              unless apiserver_admission_webhook_fail_open_count{name="pods.startgate.internal"} offset 10m
            )
          )
        labels: {severity: warning}
        annotations:
          summary: The API server could not call startgate, so workers start with no waiter. Run `startgate status -A`.
      - alert: StartgateDown
        expr: absent(startgate_config_valid)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No startgate replica can be scraped. Run `startgate status -A`.
      - alert: StartgateBadConfig
        expr: min(startgate_config_valid) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The startgate ConfigMap is invalid, so new replicas stay unready. Its Events name the key.
      - alert: StartgateCertificateExpiring
        expr: min(startgate_certificate_expiry_timestamp_seconds > 0) - time() < 24 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A startgate replica's certificate ends within a day and has not been renewed. See its log.
