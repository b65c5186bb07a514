"""One module for each subcommand of `sceneshift`, with `configure` and `run`."""
