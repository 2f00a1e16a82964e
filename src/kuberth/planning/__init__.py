"""What-ifs on the schedulers: capacity, drains, compression and sizing."""
