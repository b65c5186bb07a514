"""What each figure and each row means, in the words that both the terminal and the report use."""

from typing import NamedTuple


class Column(NamedTuple):
    heading: str
    style: str
    meaning: str


COLUMNS = {
    "hota": Column(
        "HOTA", ".1f", "Tracking accuracy, from 0 to 100: finding people, placing them in time, and keeping their ids."
    ),
    "mota": Column("MOTA", ".1f", "Another measure of accuracy, up to 100, which mostly rewards finding people."),
    "idf1": Column("IDF1", ".1f", "Another measure of accuracy, up to 100, which mostly rewards keeping ids."),
    "mt": Column("MT", "d", "People who were tracked for over 80% of their time in view."),
    "ml": Column("ML", "d", "People who were tracked for under 20% of it."),
    "ids": Column("IDS", "d", "The times that a person's id changed. Fewer is better."),
    "fp": Column("FP", "d", "False boxes, which are on no labelled person, in all the frames. Fewer is better."),
    "misses": Column("misses", ".2f", "Labelled people with no box on them, in an average frame. Fewer is better."),
    "fps": Column("fps", ".1f", "Frames a second that went through a detector. An empty scene needs fewer."),
    "cpu_share": Column("CPU", ".0%", "The share of the processor's time that detecting and tracking take."),
    "switches": Column("switch", "d", "The times that the agent changed from one detector or size to another."),
}

HEADLINE = ("hota", "cpu_share", "misses", "fps")  # those that go with a verdict

POLICIES = {  # title and meaning
    "default": ("As a device runs it", "The artifact as a device runs it, switching as the scene and the load change."),
    "nearest": ("Nearest scenario", "Switching by a simpler rule: whatever was best in the most similar scenario."),
    "euclidean": ("Nearest by plain distance", "That rule, with a simpler measure of similarity."),
    "best fixed": ("One combo", "No switching: the one general detector and size that the design footage favours."),
    "hindsight": ("One combo, in hindsight", "No switching: the best for each clip, which no device knows beforehand."),
}

COMBO = "A combo, which is one detector at one input size, running alone on every frame that it has time for."
