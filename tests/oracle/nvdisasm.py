"""NVIDIA's disassembler as an oracle. It is slow to start, so words go to it in large batches."""

import re
import subprocess
import tempfile
from collections import namedtuple

from commands import JOBS, in_parallel, output_of
from elf import WORD, Cubin, bytes_of
from targets import name_of, nvdisasm_for

LINE = re.compile(r"/\*([0-9a-f]{4,})\*/\s+(.*?)\s*;(?:\s*// \|(.*))?")
LAST_NUMBER = re.compile(r"-?0x[0-9a-f]+$")
NAMES_ADDRESS = re.compile(
    r"(@\S+ )?(BRA|BSSY|CALL\.REL|RET\.REL|LEPC(?=.*,)|WARPSYNC\S*\.COLLECTIVE)\b"
)
NAMES_DISTANCE = re.compile(r"(@\S+ )?BRXU?\b")
GARBLED = re.compile(r"\?\?\?|INVALID")
NOP = 0x7918 | 0x7E0 << 105
SMALLEST_BATCH, LARGEST_BATCH = 20_000, 100_000

LifeRange = namedtuple("LifeRange", "writes reads")


class Text(str):
    """An instruction, with a relative target written as `.+N`: N bytes from the next one."""

    @property
    def guard(self):
        return self.split()[0] if self.startswith("@") else ""

    @property
    def modifiers(self):
        return self.split()[bool(self.guard)].split(".")

    @property
    def mnemonic(self):
        return self.modifiers[0]

    @property
    def name(self):
        """The opcode table has one name for the products in tensor memory."""
        return re.sub(r"^UTC.MMA$", "UTCMMA", self.mnemonic)

    @property
    def distance(self):
        match = re.search(r"\.([+-]\d+)$", self)
        return int(match[1]) if match else None


def relative_text(address, text):
    text = " ".join(text.split())
    absolute = NAMES_ADDRESS.match(text)
    number = (absolute or NAMES_DISTANCE.match(text)) and LAST_NUMBER.search(text)
    if number:
        distance = int(number[0], 16) - (address + WORD if absolute else 0)
        text = f"{text[: number.start()]}.{(distance + 2**63) % 2**64 - 2**63:+}"
    return Text(text)


def disassemble_batch(words, sm):
    if not words:
        return {}
    with tempfile.NamedTemporaryFile() as file:
        file.write(bytes_of(words))
        file.flush()
        command = [nvdisasm_for(sm), "--binary", f"SM{name_of(sm)}", "--no-dataflow", file.name]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        lines = ((int(line[1], 16), line[2]) for line in LINE.finditer(result.stdout))
        return {
            words[address // WORD]: relative_text(address, text)
            for address, text in lines
            if not GARBLED.search(text)
        }
    # One illegal word costs the whole listing.
    illegal = {int(at, 16) // WORD for at in re.findall(r"at address 0x(\w+)", result.stderr)}
    assert illegal, result.stderr
    return disassemble_batch([word for i, word in enumerate(words) if i not in illegal], sm)


texts_by_target = {}


def disassemble(words, sm):
    """The Text of each distinct word: None if nvdisasm rejects it or any of its fields."""
    distinct, known_texts = dict.fromkeys(words), texts_by_target.setdefault(sm, {})
    new = [word for word in distinct if word not in known_texts]
    batches = min(JOBS, len(new) // SMALLEST_BATCH + 1) * (len(new) // (JOBS * LARGEST_BATCH) + 1)
    known_texts.update(dict.fromkeys(new))
    for texts in in_parallel(lambda i: disassemble_batch(new[i::batches], sm), range(batches)):
        known_texts.update(texts)
    return {word: known_texts[word] for word in distinct}


def register_columns(listing):
    """The register that each column of a table of life ranges stands for."""
    rows = [line.split("// |")[1] for line in listing.splitlines()[:60] if "// |" in line]
    files = {"GPR": "R", "PRED": "P", "UGPR": "UR", "UPRED": "UP"}
    numbers = next(row for row in rows if "#" in row)
    columns, start = {}, 0
    for title, digits in zip(rows[0].split("|"), numbers.split("|")):
        first = digits.find("#") + 2
        for number in range(len(digits[first:].rstrip())):
            columns[start + first + number] = f"{files[title.strip()]}{number}"
        start += len(digits) + 1
    return columns


def life_ranges(words, carrier):
    """The registers that each word writes and reads. nvdisasm tells only for code in a cubin, so
    the words replace the body of `carrier`'s one kernel."""
    (name,) = carrier.code
    section = carrier.sections[name]
    room = [word & 0xFFF for word in carrier.words(name)].index(0x94D)  # up to its EXIT

    def analyse(batch):
        image = bytearray(carrier.path.read_bytes())
        image[section.offset : section.offset + room * WORD] = bytes_of(
            batch + [NOP] * (room - len(batch))
        )
        with tempfile.NamedTemporaryFile() as file:
            file.write(image)
            file.flush()
            listing = output_of(
                nvdisasm_for(carrier.sm, carrier.old_layout),
                "-c",
                "-plr",
                "-lrm",
                "narrow",
                file.name,
            )
        columns = register_columns(listing)
        return {
            word: LifeRange(
                {columns[mark.start()] for mark in re.finditer("[x^]", line[3])},
                {columns[mark.start()] for mark in re.finditer("[xv]", line[3])},
            )
            for word, line in zip(batch, LINE.finditer(listing))
        }

    batches = in_parallel(analyse, [words[i : i + room] for i in range(0, len(words), room)])
    return {word: ranges for batch in batches for word, ranges in batch.items()}


def complaints_about(cubin_path):
    """What goes wrong when a whole cubin is disassembled, tables and control flow included."""
    cubin = Cubin(cubin_path)
    result = subprocess.run(
        [nvdisasm_for(cubin.sm, cubin.old_layout), cubin_path],
        capture_output=True,
        text=True,
        check=False,
    )
    garbled = [line[2] for line in LINE.finditer(result.stdout) if GARBLED.search(line[2])]
    failed = [f"exit status {result.returncode}"] if result.returncode else []
    return failed + result.stderr.splitlines() + garbled
