# SPDX-License-Identifier: MIT
# Alerts on what "timewheel metrics" prints. Fit the thresholds to your work.
# Each host of a relayed wheel reports the whole queue, so no rule adds up over hosts.
groups:
  - name: timewheel
    rules:
      # Events that a rate or max_running holds back wait on purpose; see TimewheelThrottled.
      - alert: TimewheelBacklog
        expr: >-
          timewheel_oldest_due_seconds > 60
          unless timewheel_paused == 1
          unless max_over_time(timewheel_throttled[5m]) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Events of {{ $labels.wheel }} wait over a minute for a reader."

      - alert: TimewheelLate
        expr: >-
          histogram_quantile(0.99, rate(timewheel_lateness_seconds_bucket[5m])) > 10
          unless max_over_time(timewheel_throttled[5m]) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the events of {{ $labels.wheel }} are 10 seconds late."

      - alert: TimewheelThrottled
        expr: >-
          timewheel_oldest_due_seconds > 3600
          and max_over_time(timewheel_throttled[5m]) == 1
          unless timewheel_paused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Events of {{ $labels.wheel }} wait over an hour for its rate or max_running."

      - alert: TimewheelFailing
        expr: timewheel_failing > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A repeating job of {{ $labels.wheel }} keeps failing."

      - alert: TimewheelLongRunning
        expr: timewheel_oldest_running_seconds > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A job of {{ $labels.wheel }} has run for over an hour."

      - alert: TimewheelDeadTimers
        expr: timewheel_timers{state="dead"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.wheel }} has dead timers to revive or cancel."

      - alert: TimewheelAbandoned
        expr: increase(timewheel_abandoned_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.wheel }} gave up an occurrence of a periodic timer."

      - alert: TimewheelRedelivering
        expr: rate(timewheel_redelivered_total[5m]) / rate(timewheel_delivered_total[5m]) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over a quarter of the events of {{ $labels.wheel }} are repeats."

      - alert: TimewheelNearMax
        expr: sum without (state) (timewheel_timers) / timewheel_max_timers > 0.9
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.wheel }} holds over 90% of its max."

      - alert: TimewheelNearMaxBytes
        expr: timewheel_stored_bytes / timewheel_max_stored_bytes > 0.9
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.wheel }} holds over 90% of its max_bytes."

      - alert: TimewheelPaused
        expr: timewheel_paused == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.wheel }} has been paused for half an hour."

      - alert: TimewheelKeeperDown
        expr: >-
          sum without (state) (timewheel_keeper{state=~"gone|half_restored|failing"}) > 0
          unless sum without (state) (timewheel_relay)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The keeper of {{ $labels.wheel }} is gone or cannot write."

      # Meanwhile that host has no figures of the queue, so the other rules see nothing there.
      - alert: TimewheelRelayDown
        expr: sum without (state) (timewheel_relay{state=~"gone|no_database|silent"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The relay of {{ $labels.wheel }} is gone, stuck or without its database."

      - alert: TimewheelDiskBehind
        expr: timewheel_unsaved_seconds > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Changes of {{ $labels.wheel }} wait over 10 seconds for the disk."

      - alert: TimewheelNotLoaded
        expr: timewheel_module_loaded == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The timewheel module is not loaded."

      - alert: TimewheelMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~"(.*/)?timewheel.prom"} > 300
        labels: {severity: warning}
        annotations:
          summary: "timewheel.prom has not been written for five minutes."
