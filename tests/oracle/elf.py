"""Just enough of a cubin reader to check the product's own without using it."""

import struct
from collections import namedtuple

WORD = 16
SHT_SYMTAB, SHT_RELA, SHT_NOBITS, SHT_REL = 2, 4, 8, 9
SHF_ALLOC, SHF_EXECINSTR = 2, 4
STT_OBJECT, STT_FUNC = 1, 2
STO_CUDA_ENTRY = 0x10
R_CUDA_64, R_CUDA_CALLS = 2, (58, 75)
EXIT_OFFSETS, REGISTER_COUNT, JUMP_TARGETS = 0x1C, 0x2F, 0x34

Section = namedtuple("Section", "name type flags offset info data")
Symbol = namedtuple("Symbol", "name type other section value size")
Relocation = namedtuple("Relocation", "offset type symbol addend")


def words_in(data):
    return [int.from_bytes(data[at : at + WORD], "little") for at in range(0, len(data), WORD)]


def bytes_of(words):
    return b"".join(word.to_bytes(WORD, "little") for word in words)


def field(word, bit, width):
    return word >> bit & (1 << width) - 1


def with_field(word, bit, width, value):
    return word & ~((1 << width) - 1 << bit) | value << bit


def string_at(data, offset):
    return data[offset : data.index(0, offset)].decode()


class Cubin:
    def __init__(self, path):
        self.path = path
        data = path.read_bytes()
        self.old_layout = data[8] < 8
        self.sm = data[48] if self.old_layout else data[49]
        (table,) = struct.unpack_from("<Q", data, 40)
        count, names = struct.unpack_from("<HH", data, 60)
        headers = [struct.unpack_from("<IIQQQQIIQQ", data, table + 64 * i) for i in range(count)]
        listed = [
            Section(
                string_at(data, headers[names][4] + name),
                kind,
                flags,
                offset,
                info,
                b"" if kind == SHT_NOBITS else data[offset : offset + size],
            )
            for name, kind, flags, _, offset, size, _, info, _, _ in headers
        ]
        self.section_names = [section.name for section in listed]
        self.sections = dict(zip(self.section_names, listed))
        self.code = {s.name: s.data for s in listed if s.flags & SHF_EXECINSTR}
        index = next(i for i, section in enumerate(listed) if section.type == SHT_SYMTAB)
        strings = listed[headers[index][6]].data
        self.symbols = [
            Symbol(string_at(strings, name), info & 15, other, listed[home].name, value, size)
            for name, info, other, home, value, size in struct.iter_unpack(
                "<IBBHQQ", listed[index].data
            )
        ]
        self.kernels = {
            symbol.name: symbol
            for symbol in self.symbols
            if symbol.type == STT_FUNC and symbol.other & STO_CUDA_ENTRY and symbol.section
        }

    def words(self, section):
        return words_in(self.code[section])

    def relocations(self, section):
        found = []
        for prefix, layout in ((".rel", "<QII"), (".rela", "<QIIq")):
            table = self.sections.get(prefix + section)
            for offset, kind, symbol, *addend in struct.iter_unpack(
                layout, table.data if table else b""
            ):
                found.append(Relocation(offset, kind, self.symbols[symbol], sum(addend)))
        return found

    def loaded_relocations(self):
        return [
            relocation
            for section in self.sections.values()
            if section.flags & SHF_ALLOC
            for relocation in self.relocations(section.name)
        ]

    def attributes(self, code_section=""):
        """(id, 32-bit words) for each list of a function, or of the module."""
        section = self.sections.get(".nv.info" + code_section.removeprefix(".text"))
        data, at = section.data if section else b"", 0
        while at < len(data):
            form, identifier, size = struct.unpack_from("<BBH", data, at)
            at += 4
            if form == 4:
                yield identifier, struct.unpack_from(f"<{size // 4}I", data, at)
                at += size

    def attribute(self, code_section, wanted):
        lists = self.attributes(code_section)
        return [word for identifier, words in lists if identifier == wanted for word in words]

    def register_count(self, kernel):
        listed = [
            words[1]
            for identifier, words in self.attributes()
            if identifier == REGISTER_COUNT and self.symbols[words[0]].name == kernel
        ]
        return max([self.sections[self.kernels[kernel].section].info >> 24, *listed])

    def jump_tables(self, code_section):
        """The offsets of each indirect jump's targets, by its own."""
        words, tables = self.attribute(code_section, JUMP_TARGETS), {}
        while words:
            end = 3 + words[2]
            tables[words[0]], words = words[3:end], words[end:]
        return tables

    def address_taken_functions(self):
        """Their sections, by name. With an addend, a relocation makes a return address."""
        return {
            relocation.symbol.name: relocation.symbol.section
            for relocation in self.loaded_relocations()
            if relocation.symbol.type == STT_FUNC
            and relocation.symbol.section
            and relocation.symbol.name not in self.kernels
            and relocation.type not in R_CUDA_CALLS
            and not relocation.addend
        }
