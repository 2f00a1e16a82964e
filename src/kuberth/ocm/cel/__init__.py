"""CEL selectors. Only `program` and `regex` import the engine, which is optional."""
