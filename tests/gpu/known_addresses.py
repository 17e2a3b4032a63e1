"""Computes the addresses of traffic/accesses.cu, and compares a trace with them. Needs NumPy."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from programs import ACCESSES, HERE
from transcript import Launch

WORDS, ELEMENTS, LOCAL_ELEMENTS, LANES = 1 << 16, 1024, 16, 32

SOURCE = HERE / ACCESSES.sources[-1]
LINES = {
    match[1]: number
    for number, text in enumerate(SOURCE.read_text().splitlines(), 1)
    if (match := re.search(r"// traced: (.+)", text))
}


@dataclass
class Access:
    """One instruction's share of one space. The arrays are by block, warp, round and lane."""

    label: str
    space: str
    width: int
    addresses: np.ndarray
    active: np.ndarray

    def requests(self) -> dict[str, np.ndarray]:
        """As a trace would hold them, by block, warp and time."""
        addresses, active = np.broadcast_arrays(self.addresses, self.active)
        made = active.any(axis=-1)
        blocks, warps, _ = np.nonzero(made)
        return {
            "block": blocks,
            "warp": warps,
            "mask": (active[made].astype(np.int64) << np.arange(LANES)).sum(axis=-1),
            "addresses": np.where(active, addresses, 0)[made].astype(np.uint64),
            "width": np.full(len(blocks), self.width),
            "kind": np.full(len(blocks), self.label.split()[-1].encode()),
        }


def accesses_of(launch: Launch) -> list[Access]:
    told = launch.arithmetic
    block = np.arange(told["blocks"]).reshape(-1, 1, 1, 1)
    thread = np.arange(-(-told["threads"] // LANES) * LANES).reshape(1, -1, 1, LANES)
    exists = thread < told["threads"]
    if launch.kernel == "sweep":
        index, rounds = block * told["threads"] + thread, np.arange(told["rounds"]).reshape(-1, 1)
        loaded = told["in"] + 4 * ((index + 96 * rounds) % WORDS)
        return [
            Access("sweep load", "global", 4, loaded, exists),
            Access("sweep store", "global", 4, told["out"] + 4 * index, exists),
        ]

    index = told["offset"] + 64 * block + (told["stride"] + told["curve"] * thread) * thread
    index %= ELEMENTS
    active, width = exists & (told["lanes"] >> thread % LANES & 1 == 1), told["width"]
    places = {
        "global": told["in"] + width * index,
        "shared": told["shared"] + width * index,
        "local": told["local"] + width * (index % LOCAL_ELEMENTS),
    }
    return [
        *(Access(f"{space} load", space, width, places[space], active) for space in places),
        Access("global store", "global", width, told["out"] + width * index, active),
        Access("shared store", "shared", width, places["shared"], active),
        Access("local store", "local", width, places["local"], active),
        Access("global reduction", "global", 4, told["visits"] + 4 * index, active),
        *(
            Access("generic load", space, width, places[space], active & (thread % 3 == third))
            for third, space in enumerate(places)
        ),
    ]


def by_warp(records: np.ndarray) -> np.ndarray:
    return records[np.lexsort((records["warp"], records["block"], records["launch"]))]


def records_of(access: Access, records: np.ndarray) -> np.ndarray:
    wanted = (records["line"] == LINES[access.label]) & (records["space"] == access.space.encode())
    return by_warp(records[wanted])


def first_difference(access: Access, records: np.ndarray) -> str | None:
    wanted, found = access.requests(), records_of(access, records)
    if len(found) != len(wanted["mask"]):
        return f"{len(found)} requests, not {len(wanted['mask'])}"
    for field, values in wanted.items():
        wrong = np.argwhere(found[field] != values)
        if len(wrong):
            place, record = tuple(wrong[0]), found[wrong[0][0]]
            show = str if field == "kind" else lambda value: hex(int(value))
            lane = f" lane {place[1]}" if len(place) > 1 else ""
            return (
                f"{field} {show(found[field][place])}, not {show(values[place])}, in block "
                f"{record['block']} warp {record['warp']}{lane} ({len(wrong)} wrong)"
            )
    return None


def differences(launch: Launch, records: np.ndarray, spaces: tuple[str, ...] = ()) -> Iterator[str]:
    """The records are those of this launch."""
    for access in accesses_of(launch):
        if spaces and access.space not in spaces:
            continue
        if wrong := first_difference(access, records):
            yield f"{access.label} in {access.space} memory: {wrong}"


def strays(launch: Launch, records: np.ndarray) -> Iterator[str]:
    """For a trace that holds only some of a launch's requests."""

    def keys(requests) -> set[tuple]:
        ends = (requests["addresses"][:, lane].tolist() for lane in (0, LANES - 1))
        return set(zip(*(requests[name].tolist() for name in ("block", "warp", "mask")), *ends))

    for access in accesses_of(launch):
        if others := keys(records_of(access, records)) - keys(access.requests()):
            yield f"{access.label}: {len(others)} requests that were never made"


def time_problems(records: np.ndarray, trace: dict) -> Iterator[str]:
    """The records are those of one launch."""
    ordered = by_warp(records)
    times = ordered["time_ns"]
    same_warp = (np.diff(ordered["block"]) == 0) & (np.diff(ordered["warp"]) == 0)
    steps = np.diff(times)[same_warp]
    if (steps < 0).any():
        yield f"time falls {(steps < 0).sum()} times within a warp, by up to {-steps.min()} ns"
    if not (steps > 0).any():
        yield "time never passes within a warp"
    start, duration = trace["traced_start_ns"], trace["traced_duration_ns"]
    if len(times) and not start <= times.min() <= times.max() <= start + duration:
        yield (
            f"times run from {times.min() - start} to {times.max() - start} ns "
            f"in a launch of {duration} ns"
        )
    if len(set(zip(records["block"].tolist(), records["sm"].tolist()))) != len(
        np.unique(records["block"])
    ):
        yield "a block is on several SMs"


def allocation_problems(records: np.ndarray, allocations: list[dict]) -> Iterator[str]:
    records = records[records["space"] == b"global"]
    addresses = records["addresses"]
    wanted = np.full(addresses.shape, -1)
    # A freed allocation's addresses may be given out again, so only those named here can count.
    named = set(np.unique(records["allocation"]).tolist())
    for allocation in (one for one in allocations if one["allocation"] in named):
        start = int(allocation["address"], 16)
        inside = (addresses >= start) & (addresses < start + allocation["size_bytes"])
        wanted[inside] = allocation["allocation"]
    wrong = (records["lane_allocations"] != wanted) | ((wanted == -1) & (addresses != 0))
    if wrong.any():
        yield f"{wrong.sum()} lanes lack the allocation that their address is in"


def totals(records: np.ndarray) -> dict[str, int]:
    """What `count` should say of a launch with these records."""

    def select(space: str, kind: str) -> np.ndarray:
        return records[(records["space"] == space.encode()) & (records["kind"] == kind.encode())]

    def sectors(chosen: np.ndarray) -> int:
        ordered = np.sort(chosen["addresses"] // np.uint64(32), axis=1)
        return int((np.diff(ordered, axis=1) != 0).sum() + (ordered[:, 0] != 0).sum())

    def lane_bytes(chosen: np.ndarray) -> int:
        lanes = (chosen["mask"].reshape(-1, 1) >> np.arange(LANES) & 1).sum(axis=1)
        return int((lanes * chosen["width"]).sum())

    result = {}
    for kind in ("load", "store", "atomic", "reduction"):
        prefix = {"load": "gld", "store": "gst"}.get(kind, f"global_{kind}")
        result[f"global_{kind}_requests"] = len(select("global", kind))
        result[f"{prefix}_transactions"] = sectors(select("global", kind))
    for kind in ("load", "store"):
        result[f"local_{kind}_bytes"] = lane_bytes(select("local", kind))
        result[f"shared_{kind}_requests"] = len(select("shared", kind))
    return result | {"inst_executed_shared_atomics": len(select("shared", "atomic"))}
