"""What a node's free GPUs are worth to the workload's own mix of pods."""
