"""A second reader of .xrec files, from docs/internals/format.md. It shares no code with the product."""
