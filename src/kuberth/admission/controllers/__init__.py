"""The workload controllers: each works out which pods its workload lacks or has too many of."""
