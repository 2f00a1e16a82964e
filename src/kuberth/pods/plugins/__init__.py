"""The built-in plugins, one rule to a file. `registry` lists them."""
