"""Programs that fork, end in odd ways, or wait for the test. All launch `add_to_total`."""

import ctypes as c
import os
import select
import signal
import sys

from cuda import Driver, Kernels, in_threads, main

libc = c.CDLL(None)
LAUNCHES = 5
SYS_EXIT_GROUP = {"x86_64": 231, "aarch64": 94}[os.uname().machine]


def launch(kernels, count=LAUNCHES, wait=True):
    for blocks in range(count):
        kernels.launch("add_to_total", blocks % 50 + 1)
    if wait:
        kernels.show_total()
    sys.stdout.flush()


def work(cu, image, wait=True):
    cu.enter()
    kernels = Kernels(cu, image)
    launch(kernels, wait=wait)
    return kernels


ENDINGS = {
    "_exit": lambda: os._exit(3),
    "_Exit": lambda: libc._Exit(3),
    "quick_exit": lambda: libc.quick_exit(3),
    "thread": lambda: in_threads(lambda: libc.exit(3)),
    "syscall": lambda: libc.syscall(SYS_EXIT_GROUP, 3),
    "exec": lambda: os.execvp("sh", ["sh", "-c", "exit 3"]),
    "crash": lambda: c.string_at(8),
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
}


def ends(cu, image, how):
    work(cu, image, wait=False)
    ENDINGS[how]()


def ends_while_stuck(cu, image):
    work(cu, image).launch("wait_for_flag")
    os._exit(3)


def interrupted(cu, image, library, ending):
    """A process for each of the first locks that a launch takes."""
    for nth in range(1, 11):
        if not os.fork():
            kernels = work(cu, image)
            function, arguments = kernels.function("add_to_total"), kernels.arguments(3)
            c.CDLL(library).arm(nth, libc[ending])
            for _ in range(nth):
                cu.cuLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, 0, arguments, None)
            sys.exit("no signal came")
    sys.exit(any(os.waitstatus_to_exitcode(os.wait()[1]) != 5 for _ in range(10)))


def forks(cu, image):
    """Children before and after CUDA has started, with and without exec."""
    if not os.fork():
        work(cu, image)
        sys.exit()
    os.wait()
    kernels = work(cu, image, wait=False)
    for end in (sys.exit, os._exit):
        if not os.fork():
            end(0)
        os.wait()
    if not os.fork():
        os.execv(sys.executable, [sys.executable, "-BS", __file__, "dlsym", "work", image])
    os.wait()
    os.system("exit 0")
    launch(kernels)


def in_worker(image):
    work(Driver("dlsym"), image)


def multiprocesses(_, image):
    import multiprocessing

    for method in ("fork", "forkserver", "spawn"):
        worker = multiprocessing.get_context(method).Process(target=in_worker, args=[image])
        worker.start()
        worker.join()
    # This one is stopped by SIGTERM.
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.apply(in_worker, [image])


def open_descriptors():
    return sorted(os.listdir("/proc/self/fd"))


def closes_descriptors(cu, image):
    """Then gives their numbers to sockets and to files, and says what came to those."""
    import socket

    kernels = work(cu, image)
    print(open_descriptors())
    os.closerange(3, 1024)
    sockets = [end for _ in range(4) for end in socket.socketpair()]
    files = [os.open(f"file{i}", os.O_RDWR | os.O_CREAT) for i in range(8)]
    launch(kernels)
    print(select.select(sockets, [], [], 0)[0], [os.fstat(file).st_size for file in files])


def clears_environment(cu, image):
    for name in ("WARPMETER_SESSION", "LD_PRELOAD"):
        os.environ.pop(name, None)
    work(cu, image)


def pauses(cu, image, more="0"):
    """Goes on at a line on stdin, or its end."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    kernels = work(cu, image)
    sys.stdin.readline()
    launch(kernels, int(more))
    print("finished")


def launches_until_told(cu, image):
    kernels = work(cu, image)
    while not select.select([sys.stdin], [], [], 0)[0]:
        kernels.launch("fill", 50)
        cu.cuCtxSynchronize()
    print("finished")


if __name__ == "__main__":
    main(globals())
