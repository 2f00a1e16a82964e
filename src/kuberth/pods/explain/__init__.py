"""Shows how one pod is judged, and what change would make it fit."""
