"""kube-scheduler's default plugins, one rule to a file."""
