"""Training and export of the Stride detectors. Only net, loss, optimiser and loop need PyTorch."""
