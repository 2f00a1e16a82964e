"""The controller that stands in for karmada-scheduler.

Beside the differences from karmada-scheduler that the manual lists, these are deliberate:

- Estimators are called only if their answers can matter, so not for every duplicated binding or
  static weight.
- A refused binding that is changed back to what it holds turns `Scheduled` again.
- A binding that is being deleted is ignored, and gets no failure event.
- Retries follow `--rate-limiter-*` under `PriorityBasedScheduling` too.
- Events are cut at 1,024 bytes, and name a failed affinity by its name, not its index.
- A filter that bindings share is timed once, and Select includes the general estimate.
"""
