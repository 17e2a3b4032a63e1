"""Writes a random kernel for each seed. Its output never depends on timing."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from string import Template

import generated_statements as statements
from programs import digest

DEEPEST = 5
MOST_TURNS = 150  # Of all the loops around a statement together.
MOST_THREADS = 2048
WHOLE_WARPS = (32, 64, 96, 128, 256, 512, 1024)
PARTIAL_WARPS = (1, 7, 33, 100, 250)
# How many integers are live throughout. The last ones fill a thread's 255 registers, or spill.
PRESSURES = (*range(3, 13), *range(3, 13), 14, 16, 18, 20, 24, 28, 40, 52, 60, 110, 236, 250)
REGISTER_LIMITS = (24, 32, 32, 40, 48, 64)


class Together(IntEnum):
    """Which threads are sure to reach a statement if one of them does."""

    LANE = 0
    WARP = 1
    BLOCK = 2


@dataclass(frozen=True)
class Scope:
    together: Together
    exits: tuple[str, ...] = ()  # The statements that may leave it.
    depth: int = 0
    turns: int = 1

    def inside(self, together: Together, **changes) -> Scope:
        return replace(self, together=min(self.together, together), depth=self.depth + 1, **changes)


class Body:
    """One function's statements."""

    def __init__(self, chance: random.Random, integers: int, simple: list[Sequence[str]]) -> None:
        self.chance = chance
        self.integers = integers
        self.floats = chance.choice((1, 2, 4))
        self.predicates = chance.choice((1, 2, 3, 8))
        self.uniforms = chance.choice((1, 2, 4, 16))
        self.simple = simple
        self.collective = False
        self.names = 0

    def fill(self, template: str) -> str:
        pick = self.chance.randrange
        return Template(template).substitute(
            v=f"v[{pick(self.integers)}]",
            w=f"v[{pick(self.integers)}]",
            f=f"f[{pick(self.floats)}]",
            g=f"f[{pick(self.floats)}]",
            p=f"p[{pick(self.predicates)}]",
            u=f"u[{pick(self.uniforms)}]",
            k=pick(1, 16),
            K=f"{pick(1 << 31) | 1}u",
        )

    def new_name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def declarations(self, uniform: str) -> list[str]:
        return [
            f"uint32_t v[{self.integers}], u[{self.uniforms}];",
            f"float f[{self.floats}];",
            f"bool p[{self.predicates}];",
            "uint64_t wide = seed;",
            *each(self.integers, "v[n] = in[seed % 4096 + 61 * n];"),
            *each(self.floats, "f[n] = to_float(seed << n);"),
            *each(self.predicates, "p[n] = seed >> n & 1;"),
            *each(self.uniforms, f"u[n] = {uniform};"),
        ]

    def folding(self) -> list[str]:
        return [
            "uint32_t result = wide ^ wide >> 32;",
            *each(self.integers, "result = result * 31 + v[n];"),
            *each(self.floats, "result ^= __float_as_uint(f[n]);"),
            *each(self.predicates, "if (p[n]) result = result * 5 + n;"),
            *each(self.uniforms, "result += u[n];"),
        ]

    def value(self, together: Together) -> str:
        """One that these threads agree on. Uniform values change only where all threads are."""
        lane = self.chance.choice(("($v >> $k)", "($v ^ $w)", "(threadIdx.x + $u)"))
        warp = self.chance.choice(("(threadIdx.x / 32 + $u)", "in[threadIdx.x / 32 + $k]"))
        return self.fill((lane, warp, "($u >> $k)")[together])

    def condition(self, together: Together) -> str:
        if together == Together.LANE and self.chance.random() < 0.3:
            return self.fill(self.chance.choice(("$p", "$v < $w", "$p && $v & 4 || $f > 1.7f")))
        return self.value(together) + self.chance.choice((" & 1", " % 3 != 0", " % 8 == 0"))

    def any_together(self) -> Together:
        return self.chance.choices(list(Together), (4, 1, 3))[0]

    def block(self, scope: Scope, size: int) -> list[str]:
        lines: list[str] = []
        while size > 0:
            share = self.chance.randint(1, size)
            if share == 1 or scope.depth == DEEPEST or self.chance.random() < 0.3:
                lines, size = [*lines, *self.plain(scope)], size - 1
            else:
                lines, size = [*lines, *self.compound()(scope, share - 1)], size - share
        return lines

    def compound(self) -> Callable[[Scope, int], list[str]]:
        kinds = (self.branch, self.loop, self.switch, self.two_entry_loop, self.skippable)
        return self.chance.choices(kinds, (10, 9, 2, 1, 1))[0]

    def plain(self, scope: Scope) -> list[str]:
        roll = self.chance.random()
        if scope.exits and roll < 0.2:
            together = Together.LANE if scope.together == Together.LANE else Together.BLOCK
            leave = self.fill(self.chance.choice(scope.exits))
            return [f"if ({self.value(together)} % 7 == 0) {leave}"]
        if roll > 0.96:
            return each(self.integers, f"v[n] += v[(n + 1) % {self.integers}] >> 3;")
        kinds = self.simple
        if self.collective and scope.together >= Together.WARP:
            kinds = [*kinds, statements.WARP, statements.WARP]
        if scope.together == Together.BLOCK:
            kinds = [*kinds, statements.UNIFORM, *([statements.BLOCK] * self.collective)]
        kind = self.chance.choice(kinds)
        line = self.fill(self.chance.choice(kind))
        if kind in self.simple and self.chance.random() < 0.2:
            return [f"if ({self.condition(self.any_together())}) {{ {line} }}"]
        return [line]

    def nested(self, head: str, scope: Scope, together: Together, size: int) -> list[str]:
        # Some threads that left would be missed by what follows in a scope that counts on them.
        exits = scope.exits if together >= scope.together else ()
        return braced(head, self.block(scope.inside(together, exits=exits), size))

    def branch(self, scope: Scope, size: int) -> list[str]:
        together, first = self.any_together(), self.chance.randint(1, size)
        lines = self.nested(f"if ({self.condition(together)})", scope, together, first)
        return lines + (self.nested("else", scope, together, size - first) if first < size else [])

    def loop(self, scope: Scope, size: int) -> list[str]:
        most = self.chance.choice((3, 4, 6, 11))
        if scope.turns * most > MOST_TURNS:
            return self.branch(scope, size)
        together, turn = self.any_together(), self.new_name("turn")
        exits = scope.exits if together >= scope.together else ()
        exits = tuple(leave for leave in exits if leave not in ("break;", "continue;"))
        if self.chance.random() < 0.4:
            exits += ("break;", "continue;")
        count = f"{self.value(together)} % {most} + {self.chance.randrange(2)}"
        inner = scope.inside(together, exits=exits, turns=scope.turns * most)
        return [
            f"#pragma unroll {self.chance.choice((1, 1, 1, 2, 4)) if size < 5 else 1}",
            *braced(
                f"for (unsigned {turn} = {count}; {turn} > 0; {turn}--)",
                [self.fill(f"$v += $w * {turn};"), *self.block(inner, size)],
            ),
        ]

    def switch(self, scope: Scope, size: int) -> list[str]:
        together, ways = self.any_together(), self.chance.randint(3, 9)
        inner = replace(scope, exits=tuple(leave for leave in scope.exits if leave != "break;"))
        lines = []
        for way in range(ways):
            lines += self.nested(f"case {way}:", inner, together, 1 + size // ways)
            lines += ["break;"] if self.chance.random() < 0.8 else []
        return braced(f"switch ({self.value(together)} % {ways + 1})", lines)

    def two_entry_loop(self, scope: Scope, size: int) -> list[str]:
        if scope.turns * 4 > MOST_TURNS:
            return self.branch(scope, size)
        together, inner = self.any_together(), replace(scope, turns=scope.turns * 4)
        left, top, middle = map(self.new_name, ("left", "top", "middle"))
        lines = [
            f"unsigned {left} = {self.value(together)} % 4 + 1;",
            f"if ({self.condition(together)}) goto {middle};",
            *self.nested(f"{top}:", inner, together, size // 2 + 1),
            *self.nested(f"{middle}:", inner, together, size - size // 2),
            f"if (--{left}) goto {top};",
        ]
        return braced("", lines)

    def skippable(self, scope: Scope, size: int) -> list[str]:
        """Lanes may leave it from any depth."""
        end = self.new_name("end")
        inner = scope.inside(Together.LANE, exits=(f"goto {end};",))
        return [*braced("", self.block(inner, size)), f"{end}:;"]


def each(count: int, statement: str) -> list[str]:
    return ["#pragma unroll", f"for (int n = 0; n < {count}; n++) {statement}"]


def braced(head: str, lines: list[str]) -> list[str]:
    return [f"{head} {{".strip(), *(f"    {line}" for line in lines), "}"]


POINTERS = "const uint32_t *in, uint32_t *own, uint32_t *sums"
EVERYWHERE = (statements.ARITHMETIC, statements.ARITHMETIC, statements.GLOBAL_MEMORY)


def calls_of(functions: list[str]) -> tuple[str, ...]:
    return tuple(f"$v += {function}(in, own, sums, $w);" for function in functions)


def callee(chance: random.Random, name: str, earlier: list[str]) -> list[str]:
    body = Body(chance, chance.randint(2, 5), [*EVERYWHERE, *filter(None, [calls_of(earlier)])])
    scope = Scope(Together.LANE, ("return $v;",), depth=DEEPEST - 2, turns=MOST_TURNS // 4)
    lines = [*body.declarations("blockIdx.x + n"), *body.block(scope, chance.randint(1, 6))]
    head = f"CALLEE uint32_t {name}({POINTERS}, uint32_t seed)"
    return braced(head, [*lines, *body.folding(), "return result;"])


def callees(chance: random.Random, by_pointer: bool) -> tuple[list[str], tuple[str, ...]]:
    """Their definitions, and the statements that call them."""
    names = [f"NAME_callee{index}" for index in range(chance.randint(1, 3))]
    lines = [line for at, name in enumerate(names) for line in callee(chance, name, names[:at])]
    if by_pointer:
        table = f"(*NAME_table[])({POINTERS}, uint32_t) = {{{', '.join(names)}}}"
        lines.append(f"__device__ uint32_t {table};")
        names += [f"NAME_table[{index} % {len(names)}]" for index in ("$w", "$u")]
    return lines, calls_of(names)


def register_limit(chance: random.Random, block: int) -> str:
    if chance.random() < 0.25:
        return f"__maxnreg__({chance.choice(REGISTER_LIMITS)})"
    blocks = chance.choice((1, 1, 1, min(32, MOST_THREADS // (block + -block % 32))))
    return f"__launch_bounds__({block}, {blocks})"


def kernel(seed: int, separate: bool) -> str:
    """Callees that are compiled separately cannot be held to a kernel's register limit."""
    chance = random.Random(seed)
    integers, size = chance.choice(PRESSURES), chance.randint(6, 32)
    collective, has_shared, has_local, has_calls, has_subroutines, has_exits = (
        chance.random() < share for share in (0.5, 0.4, 0.3, 0.3, 0.25, 0.4)
    )
    block = chance.choice(WHOLE_WARPS + (() if collective else PARTIAL_WARPS))
    block = min(block, 256) if separate or integers > 60 else block
    grid = chance.randint(1, min(12, MOST_THREADS // block))
    definitions, calls = callees(chance, separate) if has_calls else ([], ())
    optional = (
        calls,
        statements.SHARED_MEMORY * has_shared,
        statements.LOCAL_MEMORY * has_local,
        statements.SUBROUTINES * has_subroutines,
        statements.RECURSION * (has_subroutines and separate),
    )
    body = Body(chance, integers, [*EVERYWHERE, *filter(None, optional)])

    lines = [
        "__shared__ __align__(16) Shared shared;",
        "uint32_t seed = in[thread_index()], local[16];",
        "uint32_t *own = out + OWN_START + thread_index() * OWN_WORDS, *sums = out + SUMS_START;",
        "uint32_t *own_shared = shared.own + threadIdx.x * OWN_WORDS;",
        *body.declarations("uniforms.word[n] + blockIdx.x"),
    ]
    if has_local:
        lines += each(16, "local[n] = seed + n;")
    if has_shared:
        lines += [
            "as<uint4>(own_shared) = make_uint4(seed, 1, 2, 3);",
            "for (unsigned n = threadIdx.x; n < SUM_WORDS; n += blockDim.x) shared.sums[n] = 0;",
            "__syncthreads();",
        ]
    body.collective = collective
    lines += body.block(Scope(Together.BLOCK), size // 2 if has_exits else size)
    if has_shared:
        sums = "v[0] += shared.sums[threadIdx.x % SUM_WORDS];"
        lines += ["__syncthreads();", sums, "__syncthreads();"]
    if has_exits:
        leave = "{ out[thread_index()] = $v ^ $w; return; }"
        lines += body.block(Scope(Together.LANE, (leave,)), size // 2)
    lines += [*body.folding(), "out[thread_index()] = result;"]

    limit = "" if separate else register_limit(chance, block)
    head = f"KERNEL {limit} NAME(uint32_t *out, const uint32_t *in, Uniforms uniforms)"
    words = ", ".join(str(chance.randrange(1 << 31)) for _ in range(16))
    case = f"GENERATED_CASE(NAME, {grid}, {block}, {words})"
    source = "\n".join([*definitions, *braced(head, lines), case, ""])
    # With a digest in the name, the figures of a kernel that has changed are never taken for its.
    return source.replace("NAME", f"seed{seed}_{digest(source)[:6]}")
