"""Operators' workloads, such as a Rollout or a JobSet, as built-in workloads that stand for them.

`catalog` and the input's WorkloadKinds describe each kind in the form of `description`.
`translation` derives the built-in workloads, and `run` gives them the pods that exist already, so
the controllers and rollouts need to know nothing of operators. `undescribed` finds the rest.
"""
