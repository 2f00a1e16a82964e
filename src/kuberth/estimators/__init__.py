"""gRPC to Karmada's scheduler estimators: the messages, and the client."""
