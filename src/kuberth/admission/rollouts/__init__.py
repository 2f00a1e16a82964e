"""The workload controllers, one step at a time: pods in, and pods to create and delete out.

`admission.controllers` gives only the state after a rollout. These give the way there, which
`planning.rollouts` plays on the scheduler.
"""
