"""CEL selectors with Kubernetes' libraries and a cost limit, on the package cel-expr-python.

A caller declares an `environment.Environment`, compiles an expression in it, and evaluates the
`program.Program` against plain data. cel-expr-python has no wheel for some platforms, and is
imported only when the first expression is compiled.
"""
