"""The pod scheduler: watches feed `pods.loop`, and what that asks for is written."""
