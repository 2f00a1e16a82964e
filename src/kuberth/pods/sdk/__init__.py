"""Users' plugins: the public interface, and the adapter that runs them as built-in ones."""
