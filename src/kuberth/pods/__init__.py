"""The pod scheduler: it decides as kube-scheduler does, with no I/O and no clock."""
