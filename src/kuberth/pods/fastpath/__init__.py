"""Code that only makes decisions faster. Property tests hold it equal to the plain pass."""
