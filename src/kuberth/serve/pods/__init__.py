"""The pod scheduler: watches feed `pods.live`, and what that asks for is written."""
