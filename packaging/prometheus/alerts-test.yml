# SPDX-License-Identifier: MIT
# promtool test rules alerts-test.yml
# Each alert is quiet until its time, and then fires for "bad" alone.
rule_files: [alerts.yml]
tests:
  - name: a backlog, unless the wheel is paused or throttled
    interval: 1m
    input_series:
      - {series: 'timewheel_oldest_due_seconds{wheel="bad"}', values: 0+60x20}
      - {series: 'timewheel_paused{wheel="bad"}', values: 0x20}
      - {series: 'timewheel_oldest_due_seconds{wheel="good"}', values: 59x20}
      - {series: 'timewheel_paused{wheel="good"}', values: 0x20}
      - {series: 'timewheel_oldest_due_seconds{wheel="held"}', values: 0+60x20}
      - {series: 'timewheel_paused{wheel="held"}', values: 1x20}
      - {series: 'timewheel_throttled{wheel="bad"}', values: 0x20}
      - {series: 'timewheel_oldest_due_seconds{wheel="slowed"}', values: 0+60x20}
      - {series: 'timewheel_throttled{wheel="slowed"}', values: 1 1 0 1 1 1 0 0 1x12}
    alert_rule_test:
      - {alertname: TimewheelBacklog, eval_time: 6m}
      - alertname: TimewheelBacklog
        eval_time: 7m
        exp_alerts:
          - exp_labels: {wheel: bad, severity: critical}
            exp_annotations: {summary: "Events of bad wait over a minute for a reader."}

  - name: 2% of events are late, against 0.5% and a wheel that is slowed on purpose
    interval: 1m
    input_series:
      - {series: 'timewheel_lateness_seconds_bucket{wheel="bad",le="10"}', values: 0+980x30}
      - {series: 'timewheel_lateness_seconds_bucket{wheel="bad",le="60"}', values: 0+1000x30}
      - {series: 'timewheel_lateness_seconds_bucket{wheel="bad",le="+Inf"}', values: 0+1000x30}
      - {series: 'timewheel_lateness_seconds_bucket{wheel="good",le="10"}', values: 0+995x30}
      - {series: 'timewheel_lateness_seconds_bucket{wheel="good",le="60"}', values: 0+1000x30}
      - {series: 'timewheel_lateness_seconds_bucket{wheel="good",le="+Inf"}', values: 0+1000x30}
      - {series: 'timewheel_throttled{wheel="bad"}', values: 0x30}
      - {series: 'timewheel_lateness_seconds_bucket{wheel="slowed",le="10"}', values: 0x30}
      - {series: 'timewheel_lateness_seconds_bucket{wheel="slowed",le="60"}', values: 0+600x30}
      - {series: 'timewheel_lateness_seconds_bucket{wheel="slowed",le="+Inf"}', values: 0+600x30}
      - {series: 'timewheel_throttled{wheel="slowed"}', values: 1x14 0 0 1x13}
    alert_rule_test:
      - {alertname: TimewheelLate, eval_time: 15m}
      - alertname: TimewheelLate
        eval_time: 16m
        exp_alerts:
          - exp_labels: {wheel: bad, severity: warning}
            exp_annotations: {summary: "Over 1% of the events of bad are 10 seconds late."}

  - name: a limit that the work outgrows, but not a short queue, a pause or a lack of readers
    interval: 1m
    input_series:
      - {series: 'timewheel_oldest_due_seconds{wheel="bad"}', values: 3540+60x20}
      - {series: 'timewheel_throttled{wheel="bad"}', values: 1x20}
      - {series: 'timewheel_oldest_due_seconds{wheel="good"}', values: 600x20}
      - {series: 'timewheel_throttled{wheel="good"}', values: 1x20}
      - {series: 'timewheel_oldest_due_seconds{wheel="held"}', values: 3540+60x20}
      - {series: 'timewheel_throttled{wheel="held"}', values: 1x20}
      - {series: 'timewheel_paused{wheel="held"}', values: 1x20}
      - {series: 'timewheel_oldest_due_seconds{wheel="unread"}', values: 3540+60x20}
      - {series: 'timewheel_throttled{wheel="unread"}', values: 0x20}
    alert_rule_test:
      - {alertname: TimewheelThrottled, eval_time: 6m}
      - alertname: TimewheelThrottled
        eval_time: 7m
        exp_alerts:
          - exp_labels: {wheel: bad, severity: warning}
            exp_annotations:
              summary: "Events of bad wait over an hour for its rate or max_running."

  - name: a repeating job that keeps failing, but not one that soon succeeds
    interval: 1m
    input_series:
      - {series: 'timewheel_failing{wheel="bad"}', values: 1x20}
      - {series: 'timewheel_failing{wheel="good"}', values: 1x9 0 1x10}
    alert_rule_test:
      - {alertname: TimewheelFailing, eval_time: 14m}
      - alertname: TimewheelFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {wheel: bad, severity: warning}
            exp_annotations: {summary: "A repeating job of bad keeps failing."}

  - name: a job that does not end, but not one that ends at its time limit
    interval: 1m
    input_series:
      - {series: 'timewheel_oldest_running_seconds{wheel="bad"}', values: 3540+60x20}
      - {series: 'timewheel_oldest_running_seconds{wheel="good"}', values: 3540+60x2 0+60x17}
    alert_rule_test:
      - {alertname: TimewheelLongRunning, eval_time: 6m}
      - alertname: TimewheelLongRunning
        eval_time: 7m
        exp_alerts:
          - exp_labels: {wheel: bad, severity: warning}
            exp_annotations: {summary: "A job of bad has run for over an hour."}

  - name: a dead timer, unless it is soon revived
    interval: 1m
    input_series:
      - {series: 'timewheel_timers{wheel="bad",state="dead"}', values: 1x10}
      - {series: 'timewheel_timers{wheel="good",state="dead"}', values: 1 1 0x8}
      - {series: 'timewheel_timers{wheel="good",state="due"}', values: 5x10}
    alert_rule_test:
      - {alertname: TimewheelDeadTimers, eval_time: 4m}
      - alertname: TimewheelDeadTimers
        eval_time: 5m
        exp_alerts:
          - exp_labels: {wheel: bad, state: dead, severity: warning}
            exp_annotations: {summary: "bad has dead timers to revive or cancel."}

  - name: an abandoned occurrence, but not a wheel made anew
    interval: 1m
    input_series:
      - {series: 'timewheel_abandoned_total{wheel="bad"}', values: 3 3 3 4 4}
      - {series: 'timewheel_abandoned_total{wheel="good"}', values: 3 3 3 0 0}
    alert_rule_test:
      - {alertname: TimewheelAbandoned, eval_time: 2m}
      - alertname: TimewheelAbandoned
        eval_time: 3m
        exp_alerts:
          - exp_labels: {wheel: bad, severity: warning}
            exp_annotations: {summary: "bad gave up an occurrence of a periodic timer."}

  - name: many repeats, against few and against an idle wheel
    interval: 1m
    input_series:
      - {series: 'timewheel_delivered_total{wheel="bad"}', values: 0+100x30}
      - {series: 'timewheel_redelivered_total{wheel="bad"}', values: 0+30x30}
      - {series: 'timewheel_delivered_total{wheel="good"}', values: 0+100x30}
      - {series: 'timewheel_redelivered_total{wheel="good"}', values: 0+20x30}
      - {series: 'timewheel_delivered_total{wheel="idle"}', values: 9x30}
      - {series: 'timewheel_redelivered_total{wheel="idle"}', values: 9x30}
    alert_rule_test:
      - {alertname: TimewheelRedelivering, eval_time: 15m}
      - alertname: TimewheelRedelivering
        eval_time: 16m
        exp_alerts:
          - exp_labels: {wheel: bad, severity: warning}
            exp_annotations: {summary: "Over a quarter of the events of bad are repeats."}

  - name: every state counts towards max
    interval: 1m
    input_series:
      - {series: 'timewheel_timers{wheel="bad",state="pending"}', values: 50x10}
      - {series: 'timewheel_timers{wheel="bad",state="dead"}', values: 41x10}
      - {series: 'timewheel_max_timers{wheel="bad"}', values: 100x10}
      - {series: 'timewheel_timers{wheel="good",state="pending"}', values: 90x10}
      - {series: 'timewheel_max_timers{wheel="good"}', values: 100x10}
      - {series: 'timewheel_timers{wheel="queue",state="pending"}', values: 1e9x10}
      - {series: 'timewheel_max_timers{wheel="queue"}', values: Inf Inf Inf Inf Inf Inf Inf}
    alert_rule_test:
      - {alertname: TimewheelNearMax, eval_time: 4m}
      - alertname: TimewheelNearMax
        eval_time: 5m
        exp_alerts:
          - exp_labels: {wheel: bad, severity: critical}
            exp_annotations: {summary: "bad holds over 90% of its max."}

  - name: keys and payloads near their limit
    interval: 1m
    input_series:
      - {series: 'timewheel_stored_bytes{wheel="bad"}', values: 91x10}
      - {series: 'timewheel_max_stored_bytes{wheel="bad"}', values: 100x10}
      - {series: 'timewheel_stored_bytes{wheel="good"}', values: 91x10}
      - {series: 'timewheel_max_stored_bytes{wheel="good"}', values: 200x10}
    alert_rule_test:
      - {alertname: TimewheelNearMaxBytes, eval_time: 4m}
      - alertname: TimewheelNearMaxBytes
        eval_time: 5m
        exp_alerts:
          - exp_labels: {wheel: bad, severity: critical}
            exp_annotations: {summary: "bad holds over 90% of its max_bytes."}

  - name: a pause that was forgotten
    interval: 1m
    input_series:
      - {series: 'timewheel_paused{wheel="bad"}', values: 1x40}
      - {series: 'timewheel_paused{wheel="good"}', values: 1x20 0x20}
    alert_rule_test:
      - {alertname: TimewheelPaused, eval_time: 29m}
      - alertname: TimewheelPaused
        eval_time: 30m
        exp_alerts:
          - exp_labels: {wheel: bad, severity: warning}
            exp_annotations: {summary: "bad has been paused for half an hour."}

  - name: a keeper that fails and dies by turns, against one restart and a wheel never kept
    interval: 1m
    input_series:
      - {series: 'timewheel_keeper{wheel="bad",state="failing"}', values: 0 1 0 1}
      - {series: 'timewheel_keeper{wheel="bad",state="gone"}', values: 0 0 1 0}
      - {series: 'timewheel_keeper{wheel="good",state="gone"}', values: 0 0 1 0}
      - {series: 'timewheel_keeper{wheel="good",state="current"}', values: 1 1 0 1}
      - {series: 'timewheel_keeper{wheel="plain",state="none"}', values: 1x3}
      - {series: 'timewheel_keeper{wheel="queue",state="gone"}', values: 1x3}
      - {series: 'timewheel_relay{wheel="queue",state="gone"}', values: 1x3}
    alert_rule_test:
      - {alertname: TimewheelKeeperDown, eval_time: 1m}
      - alertname: TimewheelKeeperDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {wheel: bad, severity: critical}
            exp_annotations: {summary: "The keeper of bad is gone or cannot write."}

  - name: one host's relay has each trouble in turn, against one restart and one that is not asked
    interval: 1m
    input_series:
      - {series: 'timewheel_relay{wheel="q",instance="bad",state="gone"}', values: 0 1 0 0}
      - {series: 'timewheel_relay{wheel="q",instance="bad",state="silent"}', values: 0 0 1 0}
      - {series: 'timewheel_relay{wheel="q",instance="bad",state="no_database"}', values: 0 0 0 1}
      - {series: 'timewheel_relay{wheel="q",instance="good",state="gone"}', values: 0 0 0 1}
      - {series: 'timewheel_relay{wheel="q",instance="good",state="current"}', values: 1 1 1 0}
      - {series: 'timewheel_relay{wheel="q",instance="shy",state="unasked"}', values: 1x3}
    alert_rule_test:
      - {alertname: TimewheelRelayDown, eval_time: 1m}
      - alertname: TimewheelRelayDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {wheel: q, instance: bad, severity: critical}
            exp_annotations: {summary: "The relay of q is gone, stuck or without its database."}

  - name: a disk that stays behind, against one that catches up
    interval: 1m
    input_series:
      - {series: 'timewheel_unsaved_seconds{wheel="bad"}', values: 11x10}
      - {series: 'timewheel_unsaved_seconds{wheel="good"}', values: 30 90 0.05x8}
    alert_rule_test:
      - {alertname: TimewheelDiskBehind, eval_time: 4m}
      - alertname: TimewheelDiskBehind
        eval_time: 5m
        exp_alerts:
          - exp_labels: {wheel: bad, severity: warning}
            exp_annotations: {summary: "Changes of bad wait over 10 seconds for the disk."}

  - name: a host without the module
    interval: 1m
    input_series:
      - {series: 'timewheel_module_loaded{instance="bad"}', values: 0x10}
      - {series: 'timewheel_module_loaded{instance="good"}', values: 0 1x9}
    alert_rule_test:
      - {alertname: TimewheelNotLoaded, eval_time: 4m}
      - alertname: TimewheelNotLoaded
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations: {summary: "The timewheel module is not loaded."}

  - name: our file is no longer written
    interval: 1m
    input_series:
      - {series: 'node_textfile_mtime_seconds{file="/bad/timewheel.prom"}', values: 0x10}
      - {series: 'node_textfile_mtime_seconds{file="/good/timewheel.prom"}', values: 0+60x10}
      - {series: 'node_textfile_mtime_seconds{file="/bad/other.prom"}', values: 0x10}
    alert_rule_test:
      - {alertname: TimewheelMetricsStale, eval_time: 5m}
      - alertname: TimewheelMetricsStale
        eval_time: 6m
        exp_alerts:
          - exp_labels: {file: /bad/timewheel.prom, severity: warning}
            exp_annotations: {summary: "timewheel.prom has not been written for five minutes."}
