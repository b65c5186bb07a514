"""The version, as `pyproject.toml` has it. Reading it from the installed metadata would cost every agent 1.4 MB."""

RELEASE = "0.3.0"
