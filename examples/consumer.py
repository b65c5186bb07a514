"""Prints each line crossing of a fleet once, and says when events were lost. It needs only paho-mqtt and msgpack.

Run it as: python consumer.py HOST [PORT]
"""

import json
import sys
from collections import deque
from typing import Any

import msgpack
import paho.mqtt.client as mqtt

recent_ids: deque[str] = deque(maxlen=10_000)
last_seq: dict[str, int] = {}


def on_message(_client: mqtt.Client, _data: Any, message: mqtt.MQTTMessage) -> None:
    event = json.loads(message.payload) if message.payload.startswith(b"{") else msgpack.unpackb(message.payload)
    if event["id"] in recent_ids:
        return  # delivery is at least once
    recent_ids.append(event["id"])
    lost = event["seq"] - last_seq.get(event["run"], event["seq"]) - 1
    last_seq[event["run"]] = event["seq"]
    if lost > 0:
        print(f"{event['device']}: {lost} events were lost", flush=True)
    if event["type"] == "cross":
        where = "/".join(filter(None, [event["device"], event.get("camera_name")]))
        print(f"{where}: track {event['track']} went {event['direction']} at {event['line']}", flush=True)


# With a fixed id and no clean session, the broker keeps the events that come while this program is stopped.
client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, "crossings-example", clean_session=False)
client.on_connect = lambda *_: client.subscribe("sceneshift/+/events", qos=1)
client.on_subscribe = lambda *_: print("listening", flush=True)
client.on_message = on_message
client.connect(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 1883)
client.loop_forever()
