"""The paper's platform selection: what each board would do, and which to buy."""
