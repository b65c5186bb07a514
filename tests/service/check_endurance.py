"""`make endurance`: a fresh install follows PETS09-S2L1 as a camera, through load, corrupt frames and SIGHUPs."""

import contextlib
import itertools
import json
import os
import random
import signal
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2

from sceneshift.capture.footage import open_footage
from tests.support.agents import toml
from tests.support.broker import Subscriber
from tests.support.programs import ROOT, SHARED, eventually, json_lines, needs_shared, sceneshift, succeeded

MINUTES = float(os.environ.get("MINUTES", "30"))
FPS = 7
CORRUPT_SHARE = 0.02
RECOVERY_SECONDS = 30
MOST_GROWTH_MB = 5
ZONE = '\n[[zones]]\nname = "all"\npoints = [[0, 0], [1, 0], [1, 1], [0, 1]]\n'


@contextlib.contextmanager
def looping_camera(faults):
    """Forwards and then backwards, so that there is never a cut."""
    jpegs = [
        cv2.imencode(".jpg", image)[1].tobytes() for image in open_footage(SHARED / "sequences/PETS09-S2L1").images()
    ]
    chance = random.Random(1)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            began = time.monotonic()
            with contextlib.suppress(OSError):
                for index, jpeg in enumerate(itertools.cycle(jpegs + jpegs[-2:0:-1]), 1):
                    if chance.random() < CORRUPT_SHARE:
                        faults["corrupt frames"] += 1
                        jpeg = chance.choice([jpeg[:2] + bytes(5000) + jpeg[-2:], jpeg[:300], chance.randbytes(5000)])
                    part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"
                    self.wfile.write(part % (len(jpeg), jpeg))
                    time.sleep(max(began + index / FPS - time.monotonic(), 0))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/video"
        server.shutdown()


def on_one_core(*command, **options):
    return subprocess.Popen(["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), *command], **options)


def burst(processes, seconds):
    spin = f"import time\nuntil = time.monotonic() + {seconds}\nwhile time.monotonic() < until: pass"
    for process in [on_one_core(sys.executable, "-S", "-c", spin) for _ in range(processes)]:
        process.wait()


@needs_shared
def test_endurance(broker, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    subprocess.run([tmp_path / "venv/bin/pip", "install", "--quiet", f"git+{ROOT.as_uri()}"], check=True)
    latencies = {
        c["name"]: c["latency_ms"] for c in json.loads(succeeded(sceneshift("inspect", "--json")).stdout)["combos"]
    }
    listener, chance, faults, recoveries = Subscriber(broker), random.Random(0), Counter(), []
    with looping_camera(faults) as url:
        settings = toml(source=url, fps=5, effort="best", cpu_share=0.35, state_dir="state", mqtt={"url": broker.url})
        (config := tmp_path / "site.toml").write_text(settings + ZONE)
        agent = on_one_core(tmp_path / "venv/bin/sceneshift", "run", "--config", config)
        try:
            eventually(lambda: listener.payloads("tracks"))
            ends = time.monotonic() + 60 * MINUTES
            time.sleep(60)
            # The scene, too, changes the combo. Any that ran before the first burst is no lesser one.
            usual = min(latencies[status["combo"]] for status in listener.decoded("status")[10:])
            while time.monotonic() < ends:
                burst(chance.randint(2, 12), chance.uniform(0.3, 12))
                faults.update(["bursts", "SIGHUPs"])
                agent.send_signal(signal.SIGHUP)
                assert agent.poll() is None
                if chance.random() < 0.4:  # the next may land just after a step up
                    time.sleep(chance.uniform(1, 5))
                    continue
                calm = time.monotonic()
                time.sleep(1)
                eventually(lambda: latencies[json.loads(listener.payloads("tracks")[-1])["combo"]] >= usual, 300)
                recoveries.append(time.monotonic() - calm)
                time.sleep(chance.uniform(0, 20))
            assert agent.poll() is None
        finally:
            agent.terminate()
            code = agent.wait(30)
    statuses, events = listener.decoded("status"), listener.decoded("events")
    listener.close()
    memory = [status["memory_mb"] for status in statuses]
    third = len(memory) // 3
    peaks = [max(memory[part * third : (part + 1) * third]) for part in range(3)]
    stored = json_lines(succeeded(sceneshift("counts", "--config", config, "--json")).stdout)
    entries = sum(event["type"] == "enter" for event in events)
    print(f"\n{MINUTES:g} minutes: {dict(faults)}; {statuses[-1]['frames']} frames, {entries} zone entries")
    print(f"{statuses[-1]['camera_outages']} outages; peak memory by third: {peaks} MB")
    fps, cores = (statistics.fmean(status[field] for status in statuses) for field in ("fps", "cpu"))
    print(f"{fps:.1f} fps on {cores:.2f} cores, {sum(event['type'] == 'switch' for event in events)} switches")
    print(f"back on a combo of {usual} ms or more, {len(recoveries)} times")
    print(f"after a median of {statistics.median(recoveries):.1f} s, and at most {max(recoveries):.1f} s")
    assert (code, statuses[-1]["camera_outages"]) == (0, 0)
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert sum(bucket["zones"]["all"]["entries"] for bucket in stored) == entries
    assert peaks[2] - max(peaks[:2]) < MOST_GROWTH_MB
    assert max(recoveries) < RECOVERY_SECONDS
