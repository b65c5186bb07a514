"""Run by the peers' Python: TrackEval's figures for the comparisons on standard input."""

import json
import sys

import numpy as np
from trackeval.metrics import CLEAR, HOTA, Identity


def score(case):
    true, found = ([np.array(ids, int) for ids in case[side]] for side in ("true", "found"))
    shapes = zip(map(len, true), map(len, found), strict=True)
    data = {"num_timesteps": len(true), "similarity_scores": list(map(np.reshape, case["overlaps"], shapes))}
    for side, ids in (("gt", true), ("tracker", found)):
        everyone = np.concatenate(ids)
        data |= {f"{side}_ids": ids, f"num_{side}_ids": len(set(everyone)), f"num_{side}_dets": len(everyone)}
    quiet = {"PRINT_CONFIG": False}
    clear = CLEAR(quiet).eval_sequence(data)
    counts = {"mt": "MT", "ml": "ML", "ids": "IDSW", "fp": "CLR_FP", "fn": "CLR_FN"}
    return {ours: int(clear[theirs]) for ours, theirs in counts.items()} | {
        "hota": 100 * float(HOTA().eval_sequence(data)["HOTA"].mean()),
        "mota": 100 * float(clear["MOTA"]),
        "idf1": 100 * float(Identity(quiet).eval_sequence(data)["IDF1"]),
    }


print(json.dumps([score(case) for case in json.load(sys.stdin)]))
