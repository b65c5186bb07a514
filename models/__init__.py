"""The bundled detectors and the default artifact. Installed as `sceneshift_models`."""
