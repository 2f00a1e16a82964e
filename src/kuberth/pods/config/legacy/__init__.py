"""ai-scheduler's configuration, that of Kubernetes 1.14, in terms of today's plugins."""
