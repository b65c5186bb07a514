"""The running agent: its loop, its threads and its signals."""
