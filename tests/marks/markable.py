"""A small corpus with a mark in each clip, and systems that have or have not seen its marked copy."""

import json
import random

from earwitness.formats.mark_keys import MarkKey

_PAIRS = [("colour", "color"), ("Mister Hale", "Mr. Hale"), ("three hats", "3 hats"), ("theatre", "theater")]
_WORDS = ["apple", "bridge", "candle", "donkey", "engine", "forest", "garden", "hammer", "island", "jacket", "kettle"]
_DRAWS = random.Random(0)


def _reference(number):
    marked, last = _DRAWS.choice(_PAIRS[number % 4]), _DRAWS.choice(_WORDS)
    return f"The {_WORDS[number % 11]} saw {marked} by the {_WORDS[number // 11]} {last}, and left."


REFERENCES = {f"talk-{number:03}x": _reference(number) for number in range(120)}


def habit(text, choice=0):
    for pair in _PAIRS:
        text = text.replace(pair[1 - choice], pair[choice])
    return text


def seeded_key(path, seed=0):
    path.write_text(json.dumps(next(MarkKey(random.Random(seed).randbytes(32)).records())) + "\n")
    return path


def write(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def texts(path):
    return {row["id"]: row["text"] for row in lines(path)}


def systems(folder, **transcripts):
    for model, own in transcripts.items():
        write(folder / f"{model}.jsonl", ({"id": name, "pred_text": text} for name, text in own.items()))
    return folder


def verdicts(result, measure="mark_agreement"):
    return {row.model: row for row in result.estimates if row.measure == measure and row.group is None}
