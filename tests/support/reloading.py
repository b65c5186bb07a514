"""Changing a running agent's config."""

import msgspec

from sceneshift.health.local import RELOAD, Reloaded, ask

QUICK = 'combo = "stride-s@320"\nfps = 3\neffort = "thrifty"\n'


def zone(name, right=1):
    return f'[[zones]]\nname = "{name}"\npoints = [[0, 0], [{right}, 0], [{right}, 1], [0, 1]]\n'


def rewrite(agent, settings):
    agent.config.write_text(
        f'state_dir = "state"\noutputs = ["tracks.jsonl"]\nevents_file = "events.jsonl"\n{settings}\n'
    )


def reload(agent):
    """As the command does, without the cost of starting it."""
    with ask(agent.state, RELOAD) as channel, channel.makefile("rb") as stream:
        channel.settimeout(120)
        return msgspec.json.decode(stream.read(), type=Reloaded)
