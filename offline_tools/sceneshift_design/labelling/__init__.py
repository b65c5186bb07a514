"""From plain video to model-labelled sequences."""
