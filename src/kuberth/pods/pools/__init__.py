"""Resource pools: teams own nodes, lend the idle ones, and take them back."""
