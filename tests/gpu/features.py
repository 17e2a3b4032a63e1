"""Checks that each kernel's machine code has what its "SASS:" comment names."""

import re
import subprocess

from programs import HERE, Program

# Other builds of the same sources are free to compile them differently.
CHECKED_PROGRAMS = ("core", "tensor", "zoo", "rdc", "traffic")

CLAIM = re.compile(
    r"^// SASS: (.+)\n(?:KERNEL (?:__\w+\(.*?\)\s+)?|[A-Z_]+\()(\w+)",
    re.MULTILINE,
)


def machine_code(cuobjdump: str, program: Program) -> dict[str, str]:
    """Each function's listing and resource usage."""
    command = [cuobjdump, "--dump-sass", "--dump-resource-usage", str(program.path)]
    listing = subprocess.check_output(command, text=True, timeout=300)
    pieces = re.split(r"Function (?:: )?([\w$]+)", listing)
    code: dict[str, str] = {}
    for name, text in zip(pieces[1::2], pieces[2::2]):
        code[name] = code.get(name, "") + text
    return code


def missing_features(cuobjdump: str, program: Program) -> list[str]:
    code = machine_code(cuobjdump, program)
    problems = []
    for source in program.sources:
        # Separate compilation moves callees out of the kernel; "core" checks the shared sources.
        if program.name == "rdc" and "linked" not in source:
            continue
        text = (HERE / source).read_text()
        claims = CLAIM.findall(text)
        if len(claims) != text.count("// SASS:"):
            problems.append(f"{source}: a SASS comment has no kernel right below it")
        for patterns, kernel in claims:
            problems += [
                f"{kernel} has no {pattern}"
                for pattern in patterns.split("; ")
                if not re.search(pattern, code.get(kernel, ""))
            ]
    return problems
