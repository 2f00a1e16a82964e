"""`check`: plays the rollouts of a change on the scheduler, judges them, and looks for fixes."""
