"""Numbers in messages."""


def counted(number: int, noun: str) -> str:
    """Such as "1 frame" or "1,200 frames"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"
