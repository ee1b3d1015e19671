"""The Cython modules over the C interface, one for each topic. Nothing here is public.

To add a topic, write `<topic>.pyx` and its stub `<topic>.pyi`; the build finds them. A module declares the C functions
that only it calls, and cimports the rest: `c.pxd` has the C types that several share, and `core`, `tensor`, `spec`,
`graph` and `data` have the helpers. It takes and gives handles and plain data. Names, defaults, enums, dataclasses and
docstrings belong to the typed Python that calls it, such as a mixin of `ModelGraph`.
"""
