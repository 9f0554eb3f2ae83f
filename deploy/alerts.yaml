# Prometheus rules. Every hub reports the same values, hence the max().
groups:
  - name: headwater
    rules:
      - alert: HeadwaterSilent
        expr: absent(headwater_workers)
        for: 10m
        annotations: { summary: No hub is being scraped. }
      - alert: HeadwaterNoWorker
        expr: max(headwater_workers) == 0
        for: 15m
        annotations: { summary: No worker is running. }
      - alert: HeadwaterNothingSucceeds
        expr: max(headwater_last_success_age_seconds) > 26 * 3600 and max(headwater_sources) > 0
        annotations: { summary: No run has finished for over a day. }
      - alert: HeadwaterLagging
        expr: max(headwater_lag_seconds) > 6 * 3600 and max(headwater_paused) == 0
        annotations: { summary: A task has been due for six hours. See `headwater status`. }
      - alert: HeadwaterSourceNeedsAttention
        expr: max(headwater_waiting_tasks{reason="needs_attention"}) > 0
        for: 1d
        annotations: { summary: A source cannot be read until someone fixes it. See `headwater status`. }
      - alert: HeadwaterIntakeStuck
        expr: max(min_over_time(headwater_unverified_packages[30m])) > 0 and max(changes(headwater_unverified_packages[30m])) == 0
        for: 15m
        annotations: { summary: Uploads are not being verified. See the hub's log. }
      - alert: HeadwaterLoopDown
        expr: max(headwater_loop_down) == 1
        for: 5m
        annotations: { summary: A background loop is not working. See `headwater status`. }
      - alert: HeadwaterJobsFailing
        expr: max(headwater_failing_jobs) > 0
        for: 1h
        annotations: { summary: Follow-up work keeps failing. See `headwater status`. }
      - alert: HeadwaterBacklogClosed
        expr: max(headwater_waiting_tasks{reason="backlog"}) > 0
        for: 1d
        annotations: { summary: Updates have waited a day for reviewers. }
      - alert: HeadwaterLeftPaused
        expr: max(headwater_paused) == 1
        for: 1d
        annotations: { summary: The platform has been paused for a day. }
      - alert: HeadwaterStagingFull
        expr: max(headwater_staging_bytes) > max(headwater_staging_alarm_bytes)
        annotations: { summary: Staging is over its alarm. }
