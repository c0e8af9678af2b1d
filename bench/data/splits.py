"""Which trajectories, or which frames of a single one, belong to each split."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bench.core.errors import UsageError
from bench.core.trajectories import Split
from bench.data.recording import Recording, Row

HELD_OUT = -0.2  # the last fifth


@dataclass(frozen=True)
class Share:
    rows: Sequence[Row]
    frames: range

    def capped(self, count: int, steps: int | None) -> "Share":
        """The first trajectories of each part in turn, so that every file is drawn on."""
        seen: Counter[int] = Counter()
        turns = []
        for row in self.rows:
            seen[row[0]] += 1
            turns.append((seen[row[0]], row))
        rows = sorted(row for _, row in sorted(turns)[:count])
        return Share(rows, self.frames if steps is None else self.frames[: steps + 1])


def divide(recording: Recording, tuning: bool = False) -> tuple[dict[Split, Share], str]:
    """The splits, and the rule that made them. Validation data leaves the training split only while `tuning`."""
    parts, shares = recording.parts, {}
    labels = {part.split for part in parts}
    if parts[0].test_share and labels <= {None, "train"}:  # PDEBench ends the names of some whole sets in _Train
        labels = {None}
    if None in labels and labels & {"train", "test"}:
        stray = next(part.path for part in parts if part.split is None)
        raise UsageError(f"{stray} belongs to no split, unlike the other files; name it train, valid or test")
    if "train" in labels and len(labels) > 1:
        for split in filter(None, labels):
            shares[split] = _whole(recording, [row for row in recording.rows if parts[row[0]].split == split])
        rule = "the data's own"
        if "test" not in shares:
            shares["test"], rule = shares.pop("valid"), "the data's own, with its validation split as the test set"
    else:
        share = parts[0].test_share or HELD_OUT
        shares["train"], shares["test"] = _cut(recording, _whole(recording, recording.rows), share)
        rule = f"the {'first' if share > 0 else 'last'} {abs(share):.0%} of the "
        rule += f"{'frames' if len(recording.rows) == 1 else 'trajectories'} are the test set"
    if tuning and "valid" not in shares and (len(shares["train"].rows) > 1 or len(shares["train"].frames) >= 4):
        shares["train"], shares["valid"] = _cut(recording, shares["train"], HELD_OUT)
    return {split: shares[split] for split in ("train", "valid", "test") if split in shares}, rule


def _whole(recording: Recording, rows: Sequence[Row]) -> Share:
    """Trajectories of a split are equally long, so all end with the shortest."""
    return Share(rows, range(min(recording.parts[number].frames for number, _ in rows)))


def _cut(recording: Recording, whole: Share, share: float) -> tuple[Share, Share]:
    """What is kept, and what is held out."""
    if len(whole.rows) == 1:
        held = max(2, round(abs(share) * len(whole.frames)))
        if len(whole.frames) < held + 2:
            raise UsageError(
                f"{recording.path} has too few frames: a single trajectory is split by time, "
                f"which needs 4, and there are {len(whole.frames)}"
            )
        return replace(whole, frames=whole.frames[:-held]), replace(whole, frames=whole.frames[-held:])
    # Files that differ in a parameter often share their initial states, so each is cut at the same index.
    files: dict[Path, list[Row]] = {}
    for row in whole.rows:
        files.setdefault(recording.parts[row[0]].path, []).append(row)
    kept, out = [], []
    for rows in files.values() if min(map(len, files.values())) > 1 else [list(whole.rows)]:
        held = max(1, int(abs(share) * len(rows) + 1e-9))
        out += rows[:held] if share > 0 else rows[-held:]
        kept += rows[held:] if share > 0 else rows[:-held]
    return replace(whole, rows=kept), replace(whole, rows=out)
