"""One module for each subcommand of `sceneshift-design`, with `configure` and `run`."""
