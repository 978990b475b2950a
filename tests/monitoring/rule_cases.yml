# For `promtool test rules`, beside the rules written with the default budget: 90% within 2 s.
# These pin each alert's limits and words. test_paging.py has how they act together.
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - name: the budget burns when most words are late, slowly when a quarter are, and not at a tenth
    interval: 1m
    input_series:
      - {series: 'captionbench_timed_words_total{endpoint="bad", condition="clean", speech="human"}', values: 0+100x20}
      - {series: 'captionbench_on_time_words_total{endpoint="bad", condition="clean", speech="human", within="2"}', values: 0+25x20}
      - {series: 'captionbench_timed_words_total{endpoint="poor", condition="clean", speech="human"}', values: 0+100x20}
      - {series: 'captionbench_on_time_words_total{endpoint="poor", condition="clean", speech="human", within="2"}', values: 0+75x20}
      - {series: 'captionbench_timed_words_total{endpoint="fine", condition="clean", speech="human"}', values: 0+100x20}
      - {series: 'captionbench_on_time_words_total{endpoint="fine", condition="clean", speech="human", within="2"}', values: 0+90x20}
      - {series: 'captionbench_on_time_words_total{endpoint="fine", condition="clean", speech="human", within="1"}', values: 0x20}
    alert_rule_test:
      - {alertname: CaptionDelayBudgetBurn, eval_time: 2m}
      - alertname: CaptionDelayBudgetBurn
        eval_time: 10m
        exp_alerts:
          - exp_labels: {endpoint: bad, severity: critical}
            exp_annotations: {summary: "bad: 75% of words were not right within 2 s over 1h; the budget is 10%"}
          - exp_labels: {endpoint: bad, condition: clean, speech: human, severity: warning}
            exp_annotations: {summary: "bad (clean): 75% of words were not right within 2 s over 6h; the budget is 10%"}
          - exp_labels: {endpoint: poor, condition: clean, speech: human, severity: warning}
            exp_annotations: {summary: "poor (clean): 25% of words were not right within 2 s over 6h; the budget is 10%"}

  - name: the burn alert clears once words are on time again
    interval: 1m
    input_series:
      - {series: 'captionbench_timed_words_total{endpoint="e", condition="clean", speech="human"}', values: 0+100x80}
      - {series: 'captionbench_on_time_words_total{endpoint="e", condition="clean", speech="human", within="2"}', values: 0x39 0+100x40}
    alert_rule_test:
      - {alertname: CaptionDelayBudgetBurn, eval_time: 75m}

  - name: drift alerts when captions keep falling behind, and not while it is unknown or small
    interval: 1m
    input_series:
      - {series: 'captionbench_drift_ratio{endpoint="e", condition="clean", kind="delay"}', values: 0.001+0x20}
      - {series: 'captionbench_drift_ratio{endpoint="small", condition="clean", kind="delay"}', values: 0.0001+0x20}
      - {series: 'captionbench_drift_ratio{endpoint="unknown", condition="clean", kind="delay"}', values: NaN+0x20}
    alert_rule_test:
      - {alertname: CaptionDelayDrifting, eval_time: 9m}
      - alertname: CaptionDelayDrifting
        eval_time: 11m
        exp_alerts:
          - exp_labels: {endpoint: e, condition: clean, severity: warning}
            exp_annotations: {summary: "e (clean): captions fall 60 ms further behind a minute"}

  - name: a stall alerts while it lasts
    interval: 1m
    input_series:
      - {series: 'captionbench_caption_age_seconds{endpoint="e", condition="clean"}', values: 0.4 4 64 124 0.4+0x5}
    alert_rule_test:
      - {alertname: CaptionsStalled, eval_time: 1m}
      - alertname: CaptionsStalled
        eval_time: 3m
        exp_alerts:
          - exp_labels: {endpoint: e, severity: critical}
            exp_annotations: {summary: "e: no caption for 124 s of speech"}
      - {alertname: CaptionsStalled, eval_time: 7m}

  - name: critical values warn when many fail, and not for one, for a tenth or for harmless rewrites
    interval: 1m
    input_series:
      - {series: 'captionbench_critical_values_total{endpoint="e", condition="clean", speech="human", type="DOSAGE", outcome="failed"}', values: 0+1x12}
      - {series: 'captionbench_critical_values_total{endpoint="e", condition="clean", speech="human", type="DOSAGE", outcome="strict"}', values: 0+1x12}
      - {series: 'captionbench_critical_values_total{endpoint="e", condition="clean", speech="human", type="CODE", outcome="failed"}', values: 0 0 1+0x10}
      - {series: 'captionbench_critical_values_total{endpoint="e", condition="clean", speech="human", type="NAME", outcome="failed"}', values: 0+1x12}
      - {series: 'captionbench_critical_values_total{endpoint="e", condition="clean", speech="human", type="NAME", outcome="strict"}', values: 0+9x12}
      - {series: 'captionbench_critical_values_total{endpoint="e", condition="clean", speech="human", type="TIME", outcome="rewritten"}', values: 0+1x12}
    alert_rule_test:
      - alertname: CriticalValueMissed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {endpoint: e, condition: clean, speech: human, type: DOSAGE, severity: warning}
            exp_annotations: {summary: "e (clean): 50% of the values of type DOSAGE were wrong or missing in the last hour"}

  - name: a refused key is no outage
    interval: 1m
    input_series:
      - {series: 'captionbench_connected{endpoint="out", condition="clean"}', values: 1 0+0x3}
      - {series: 'captionbench_connected{endpoint="locked", condition="clean"}', values: 1 0+0x3}
      - {series: 'captionbench_key_refused{endpoint="locked", condition="clean"}', values: 0 1+0x3}
    alert_rule_test:
      - alertname: EndpointDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {endpoint: out, severity: critical}
            exp_annotations: {summary: "out: the connection is lost, and cannot be made again"}
      - alertname: KeyRefused
        eval_time: 3m
        exp_alerts:
          - exp_labels: {endpoint: locked, severity: critical}
            exp_annotations: {summary: "locked: our key is refused, so nothing is measured"}

  - name: the harness is overloaded when over 1% of frames are over 20 ms late
    interval: 15s
    input_series:
      - {series: 'captionbench_send_lateness_seconds_bucket{le="+Inf"}', values: 0+1000x40}
      - {series: 'captionbench_send_lateness_seconds_bucket{le="0.02"}', values: 0+995x19 19900+950x20}
    alert_rule_test:
      - {alertname: HarnessOverloaded, eval_time: 5m}
      - alertname: HarnessOverloaded
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "captionbench sends 5% of its frames late, so its figures do not describe the endpoint"}

  - name: a scorer that has stopped or frozen alerts
    interval: 1m
    input_series:
      - {series: 'up{job="captionbench", instance="gone"}', values: 1 0+0x9}
      - {series: 'up{job="captionbench", instance="starting"}', values: 0+0x20}
      - {series: 'captionbench_scored_timestamp_seconds{job="captionbench", instance="frozen"}', values: 0+0x10}
      - {series: 'captionbench_scored_timestamp_seconds{job="captionbench", instance="fine"}', values: 0+60x10}
    alert_rule_test:
      - alertname: HarnessDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: captionbench, instance: gone, severity: critical}
            exp_annotations: {summary: captionbench at gone is not scoring}
          - exp_labels: {job: captionbench, instance: frozen, severity: critical}
            exp_annotations: {summary: captionbench at frozen is not scoring}

  - name: one that has never answered alerts after ten minutes
    interval: 1m
    input_series:
      - {series: 'up{job="captionbench", instance="never"}', values: 0+0x20}
    alert_rule_test:
      - alertname: HarnessDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: captionbench, instance: never, severity: critical}
            exp_annotations: {summary: captionbench at never is not scoring}

  - name: frozen captions are one alert, though they are found again as captions that do not fit
    interval: 10s
    input_series:
      - {series: 'captionbench_overdue_speech_seconds{endpoint="frozen", condition="clean"}', values: 0+0x5 10+10x11 0+0x30}
      - {series: 'captionbench_misfit_seconds_total{endpoint="frozen", condition="clean", kind="frozen"}', values: 0+0x12 10+10x11 120+0x30}
      - {series: 'captionbench_overdue_speech_seconds{endpoint="other", condition="clean"}', values: 1+0x50}
      - {series: 'captionbench_misfit_seconds_total{endpoint="other", condition="clean", kind="other_language"}', values: 0+5x50}
      - {series: 'captionbench_misfit_seconds_total{endpoint="other", condition="clean", kind="other_programme"}', values: 0+5x50}
    alert_rule_test:
      - alertname: ChannelCaptionsLost
        eval_time: 2m
        exp_alerts:
          - exp_labels: {endpoint: frozen, severity: critical}
            exp_annotations: {summary: "frozen: people have spoken for 70 s with no captions"}
      - {alertname: ChannelCaptionsLost, eval_time: 6m}
      - alertname: ChannelCaptionsDoNotFit
        eval_time: 4m
        exp_alerts:
          - exp_labels: {endpoint: other, severity: critical}
            exp_annotations: {summary: "other: the captions are frozen, repeated, or of another language or programme"}

  - name: a channel is down
    interval: 1m
    input_series:
      - {series: 'captionbench_down_streams{endpoint="news", condition="clean"}', values: 0 1+0x3}
      - {series: 'captionbench_connected{endpoint="news", condition="clean"}', values: 1 0+0x3}
    alert_rule_test:
      - alertname: ChannelDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {endpoint: news, severity: critical}
            exp_annotations: {summary: "news: the stream is down"}

  - name: a channel's mean delay is over the limit, and not while it is unknown
    interval: 1m
    input_series:
      - {series: 'captionbench_recent_delay_seconds{endpoint="late", condition="clean"}', values: 7.5+0x5}
      - {series: 'captionbench_recent_delay_seconds{endpoint="fine", condition="clean"}', values: 4+0x5}
      - {series: 'captionbench_recent_delay_seconds{endpoint="music", condition="clean"}', values: NaN+0x5}
    alert_rule_test:
      - alertname: ChannelDelayHigh
        eval_time: 3m
        exp_alerts:
          - exp_labels: {endpoint: late, condition: clean, severity: warning}
            exp_annotations: {summary: "late (clean): the mean delay is 7.5 s; the limit is 5 s"}
