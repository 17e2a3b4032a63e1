"""What profiling costs whole PyTorch programs. The parts share their processes' slow start."""

from __future__ import annotations

from pathlib import Path

import program_nine
import program_start
import program_steps
import turns
from turns import Crowd

PARTS = ("start", "training", "held_out", "nine")


def run(parts: list[str], ncu_path: str | None, folder: Path) -> list[str]:
    programs = program_steps.TRAINING if "training" in parts else []
    programs = programs + (program_steps.HELD_OUT if "held_out" in parts else [])
    problems = []
    with Crowd(folder) as crowd:
        steppers = program_steps.start(crowd) if programs else []
        nine = program_nine.start_ours(crowd) if "nine" in parts else None
        ncu = program_nine.start_ncu(crowd, ncu_path) if nine and ncu_path else None
        # The start is measured after some process has brought the libraries into memory.
        first = [*steppers, *([nine] if nine else [])] or [crowd.start("plain", [])]
        turns.ask_all([one for one in steppers if one.kind == program_steps.CUPTI], "cupti")
        turns.prepare_all(first, program_nine.PROGRAM)
        if "start" in parts:
            runs = program_start.start(crowd)
            program_start.measure(runs)
            problems += program_start.report(runs)
        if ncu:  # It takes long to get ready, on one core.
            ncu.ask_steps(program_nine.PROGRAM, 2)
        if programs:
            results = {one: program_steps.take_turns(steppers, one) for one in programs}
            turns.end_all(steppers)
            problems += program_steps.report(steppers, results)
        if nine:
            our_us = program_nine.measure_ours(nine)
            problems += program_nine.compare(crowd, ncu, our_us) if ncu else []
    return problems
