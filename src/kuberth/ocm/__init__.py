"""Open Cluster Management: which clusters a Placement selects."""
