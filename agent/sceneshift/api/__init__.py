"""The public Python interface. `docs/python.md` describes it."""
