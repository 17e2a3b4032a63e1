"""What the command makes of an agent's events, valid and not."""

import pytest
from cli_harness import SAXPY


def test_counts_may_come_late_and_in_any_order(shell):
    shell.count("""
        import random
        with Agent() as a:
            kernel = a.kernel("k", code=[("NOP", (0, 0, 0), "class_misc", [])])
            for _ in range(5):
                launches = [a.launch(kernel) for _ in range(200)]
                random.Random(1).shuffle(launches)
                for launch in launches:
                    a.counts(launch, [launch + 1])
    """)
    counts = [launch["metrics"]["inst_executed"] for launch in shell.report()["launches"]]
    assert counts == list(range(1, 1001))


def test_frames_may_be_split_anywhere(shell):
    shell.count("""
        class Trickle(Agent):
            def send(self, event, *parts):
                payload = b"".join(parts)
                for byte in struct.pack("2I", event, len(payload)) + payload:
                    self.socket.send(bytes([byte]))
                    os.sched_yield()
        with Trickle() as a:
            a.run(a.kernel("k"))
    """)
    assert shell.report()["launches"][0]["metrics"]["inst_executed"] == 53


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ("a.send(99)", "event 99 is unknown"),
        ("a.send(HELLO)", "first, and once"),
        ("a.socket.sendall(struct.pack('2I', NOTICE, 2**31))", "a frame claims"),
        ("a.send(LAUNCH, b'short')", "cut short"),
        ("a.send(NOTICE, b'no end')", "cut short"),
        ("a.send(NOTICE, b'two\\0ends\\0')", "longer than"),
        ("a.launch(5)", "kernel 5 was never announced"),
        ("a.launch(k, outcome=9)", "unknown outcome"),
        ("a.kernels = 0; a.kernel('again')", "announced twice"),
        ("a.launch(k); a.launches -= 1; a.launch(k)", "announced twice"),
        ("a.send(KERNEL, struct.pack('5I', 1, 3, 0, 0, 0), text('k', ''))", "device 3 was never"),
        ("a.counts(0)", "expects no counts"),
        ("a.lost(77, 'why')", "expects no counts"),
        ("a.run(k, [1, 2])", "for 8 slots"),
        ("a.run(a.kernel('bare', code=None))", "before their kernel's code"),
        ("a.code(k, 'k', SAMPLE_CODE)", "sent twice"),
        ("a.code(a.kernel('b', code=None), 'b', SAMPLE_CODE, slot_count=7)", "slot 7 of 7"),
        ("a.kernel('b', code=[('X', (0, 0, 0), 'fadd', [])])", "no thread class"),
        ("a.kernel('b', code=[('X' * 16, (0, 0, 0), 'class_misc', [])])", "has no end"),
        ("a.kernel('b', code=[('X', (0, 0, 0), 'class_misc', [('fadd', 1, 1)])])", "out of range"),
        ("a.send(CODE, struct.pack('2Q6I', 1, 0, 0, 1, 2**32 - 1, 0, 0, 90))", "cut short"),
        ("Agent(version=VERSION + 1)", "different builds"),
    ],
)
def test_an_invalid_event_is_reported_and_never_stops_the_program(shell, event, message):
    source = f"""
        with Agent() as a:
            k = a.kernel('{SAXPY}')
            a.run(k)
            {event}
            a.send(NOTICE, text("x" * 1000000))
        print("done")
    """
    run = shell.count(source, code=125)
    assert (run.stdout, message in run.stderr) == ("done\n", True)
    report = shell.report()
    assert report["partial"]
    assert report["launches"][0]["metrics"]["inst_executed"] == 53


def test_a_count_too_large_to_store_is_lost_and_not_wrapped(shell):
    shell.count("with Agent() as a: a.run(a.kernel('k'), [2**62] * 8)")
    [launch] = shell.report()["launches"]
    assert (launch["status"], launch["metrics"]) == ("lost", {})
