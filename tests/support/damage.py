"""Damage of the kinds that links, cards and editors do."""

from sceneshift.artifact.envelope import HEADER_LENGTH


def mutated(content, chance, near=HEADER_LENGTH):
    """Half the mutations fall in the first `near` bytes."""
    at = chance.randrange(chance.choice([near, len(content)]))
    span = chance.choice([1, 2, 8, 4096])
    changed = chance.choice(
        [
            lambda: content[:at] + bytes([content[at] ^ 1 << chance.randrange(8)]) + content[at + 1 :],
            lambda: content[:at] + chance.randbytes(span) + content[at + span :],
            lambda: content[:at] + b"\xff" * span + content[at + span :],
            lambda: content[:at] + chance.randbytes(span) + content[at:],
            lambda: content[:at] + content[at + span :],
            lambda: content[:at],
            lambda: content + chance.randbytes(span),
        ]
    )()
    return changed if changed != content else mutated(content, chance, near)
