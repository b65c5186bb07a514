"""`sceneshift-design push`."""

import argparse
import json
from pathlib import Path

from sceneshift.artifact.envelope import UNSIGNED, Envelope
from sceneshift.artifact.file import read_envelope
from sceneshift.config.file import load_config
from sceneshift.errors import BadInput
from sceneshift.fleet.signatures import Order, sign_artifact, sign_order
from sceneshift.mqtt.settings import is_topic_level
from sceneshift_design.commands.arguments import between
from sceneshift_design.fleet.delivery import Fleet
from sceneshift_design.fleet.keys import add_serial_flag, choose_serial, read_key

_CONNECTION_FLAGS = {
    "prefix": "the devices' topic prefix (default: sceneshift)",
    "password_file": "for the USER in mqtt://USER@HOST",
    "ca_file": "the broker's certificate authority",
    "cert_file": "a client certificate",
    "key_file": "that certificate's key",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("artifact", type=Path, metavar="ARTIFACT", help="signed, unless --key is given")
    add("--mqtt", required=True, metavar="URL", help="mqtt://HOST:PORT or mqtts://HOST:PORT")
    add("--device", required=True, nargs="+", action="extend", metavar="NAME")
    add("--key", type=Path, metavar="KEY", help="sign with this key while sending")
    add("--rollback", action="store_true", help="order the devices that run ARTIFACT to leave it; needs --key")
    add("--wait", action="store_true", help="wait for the end of each device's trial")
    add("--timeout", type=between(float, 1, 86400), default=240, metavar="SECONDS", help="a device (default: 240)")
    add("--json", action="store_true", help="one line for each device, for programs")
    add_serial_flag(parser)
    for name, meaning in _CONNECTION_FLAGS.items():
        add(f"--{name.replace('_', '-')}", metavar="FILE" if name.endswith("file") else "TOPIC", help=meaning)


def run(args: argparse.Namespace) -> int:
    flags = {f"mqtt.{name}": getattr(args, name) for name in _CONNECTION_FLAGS}
    settings = load_config(None, flags | {"mqtt.url": args.mqtt}).mqtt
    for device in args.device:
        if not is_topic_level(device):
            raise BadInput(f"{device[:50]!r} cannot be a device's name: name each one, with no / + or #")
    envelope = read_envelope(args.artifact)
    fleet = Fleet(settings, envelope.id, _commands(envelope, args), whole_trial=args.wait and not args.rollback)
    wanted = {"unchanged", "rolled_back"} if args.rollback else {"unchanged", "confirmed"}
    wanted |= set() if args.wait or args.rollback else {"running"}
    failures, width = 0, max(map(len, args.device))
    for delivery in fleet.deliver(args.timeout):
        failures += delivery.outcome not in wanted
        detail = "; ".join(filter(None, (delivery.detail, delivery.warning)))
        if args.json:
            print(json.dumps({"device": delivery.device, "outcome": delivery.outcome, "detail": detail}), flush=True)
        else:
            # Anyone on the broker could have written this.
            text = "".join(filter(str.isprintable, f"{delivery.outcome:13}{detail}"))
            print(f"{delivery.device:{width}}  {text}".rstrip(), flush=True)
    return int(failures > 0)


def _commands(envelope: Envelope, args: argparse.Namespace) -> dict[str, bytes]:
    if args.key is None:
        if args.rollback or args.serial is not None:
            raise BadInput("--rollback and --serial need --key: a device obeys only what is signed")
        if envelope.signature == UNSIGNED:
            raise BadInput(f"{args.artifact}: is not signed, and a device would refuse it; add --key KEY")
        return dict.fromkeys(args.device, envelope.to_bytes())
    key, serial = read_key(args.key), choose_serial(args.serial)
    if not args.rollback:
        return dict.fromkeys(args.device, sign_artifact(envelope, key, serial).to_bytes())
    return {
        device: sign_order(Order(command="rollback", device=device, artifact=envelope.id, serial=serial), key)
        for device in args.device
    }
