"""The figures of the `status` message, and a run's closing summary."""

import time
from collections import Counter, deque

import psutil

from sceneshift.health.children import ChildUsage
from sceneshift.messages.fields import Message
from sceneshift.selection.selector import Selector
from sceneshift.values import Result
from sceneshift.values.clock import unix_time

_RATE_SECONDS = 2.0


class StatusMeter:
    def __init__(self) -> None:
        self._process = psutil.Process()
        self._began = time.monotonic()
        self.children = ChildUsage()
        self._capped = False
        self._marks = deque([(self._began, time.process_time(), 0)])  # wall, CPU, frames detected
        self._latencies: list[float] = []
        self._combos: Counter[str] = Counter()
        self._highest_id = self._switches = self._last_number = self._seen = 0

    def count(self, result: Result, latency: float) -> None:
        """`latency` runs from capture to publication."""
        self._seen += 1
        self._capped |= result.capped
        self._last_number = result.frame.number
        self._switches += sum(switch.previous is not None for switch in result.switches)
        self._highest_id = max([self._highest_id, *(track.id for track in result.tracks)])
        if result.detected:
            self._combos[result.combo] += 1
            self._latencies.append(latency)

    def status(self, selector: Selector) -> Message:
        now, cpu, detected = time.monotonic(), time.process_time(), self._combos.total()
        while len(self._marks) > 1 and now - self._marks[1][0] >= 0.9 * _RATE_SECONDS:
            self._marks.popleft()
        then, cpu_then, detected_then = self._marks[0]
        self._marks.append((now, cpu, detected))
        latencies, self._latencies = self._latencies, []
        capped, self._capped = self._capped, False
        self.children.measure()
        return {
            "time": round(unix_time(), 3),
            "uptime": round(now - self._began, 1),
            "fps": round((detected - detected_then) / (now - then), 1),
            "budget_fps": round(selector.budget_fps, 2),
            "over_budget": selector.over_budget,
            "combo": selector.combo.name,
            "scenario": selector.scenario,
            "detections_capped": capped,
            "familiar": selector.familiar,
            "load": round(float(selector.load), 2),
            "latency_ms": round(1e3 * sum(latencies) / len(latencies), 1) if latencies else None,
            "cpu": round((cpu - cpu_then) / (now - then) + self.children.cores, 3),
            "memory_mb": round((self._process.memory_info().rss + self.children.memory) / 1e6, 1),
            "frames": self._last_number,
            "drops": self._last_number - self._seen,
        }

    def summary(self) -> str:
        detected, seconds = self._combos.total(), time.monotonic() - self._began
        shares = ", ".join(f"{combo} {count / detected:.0%}" for combo, count in self._combos.most_common())
        return (
            f"{self._last_number} frames in {seconds:.1f} s, {detected} through a detector "
            f"({detected / seconds:.1f} fps); tracks: {self._highest_id}; switches: {self._switches}; "
            f"combos: {shares or 'none'}"
        )
