"""What a controller needs beyond deciding: whom a change affects, and what to write."""
