"""A real sshd on loopback, and made-up accounts on it. Neither end runs as root."""

import ctypes
import fcntl
import json
import os
import pty
import secrets
import select
import shlex
import shutil
import socket
import subprocess
import termios
import time
from pathlib import Path

from cli_harness import BUILD, HANG_LIMIT_S, ROOT

NOBODY = 65534
UID, GID = (NOBODY, NOBODY) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
AS_USER = {"user": UID, "group": GID, "extra_groups": []} if os.geteuid() == 0 else {}
HOST = "board"


def until(condition):
    deadline = time.monotonic() + HANG_LIMIT_S
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def make_folder(path):
    path.mkdir()
    os.chown(path, UID, GID)
    return path


def write(path, text, mode=0o644):
    path.write_text(text)
    path.chmod(mode)
    os.chown(path, UID, GID)
    return path


def script(path, body):
    return write(path, f"#!/bin/sh\n{body}\n", 0o755)


def children(pid):
    listed = subprocess.run(["pgrep", "-P", str(pid)], stdout=subprocess.PIPE, check=False)
    return [int(word) for word in listed.stdout.split()]


class Server:
    """All that it needs is copied into its folder, since the user may not reach the checkout."""

    def __init__(self, folder, packages):
        self.folder = folder
        self.accounts = 0
        os.chown(folder, UID, GID)
        self.copy_programs(packages)
        for name in ("host_key", "user_key", "other_key"):
            command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name]
            subprocess.run(command, check=True, **AS_USER)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.passwd = write(folder / "passwd", f"sshd:*:{UID}:{GID}::/:/bin/false\n")
        self.start()

    def copy_programs(self, packages):
        binaries, libraries = (make_folder(self.folder / name) for name in ("bin", "lib"))
        for name in ("sshd", "tcsh", "fish"):
            folders = ("usr/sbin", "usr/bin", "bin")
            shutil.copy(next(p for f in folders if (p := packages / f / name).exists()), binaries)
        # Since version 9.8, sshd has a program for each stage of a session.
        self.stages = [shutil.copy(p, binaries) for p in packages.glob("usr/lib/openssh/sshd-*")]
        for library in packages.glob("usr/lib/*-linux-gnu/lib*.so*"):
            if library.exists() and not Path("/", library.relative_to(packages)).exists():
                shutil.copy(library, libraries)
        shutil.copy(next(packages.glob("usr/lib/*/libnss_wrapper.so")), libraries)
        self.warpmeter = Path(shutil.copy(BUILD / "bin" / "warpmeter", binaries))
        shutil.copy(BUILD / "lib" / "libwarpmeter-agent.so", libraries)
        self.driver = make_folder(self.folder / "driver")
        shutil.copy(BUILD / "tests" / "fake_driver" / "libcuda.so.1", self.driver)
        shutil.copy(shutil.which("ptxas"), self.driver)  # the fake's compiler
        self.program = Path(shutil.copy(BUILD / "tests" / "e2e" / "program", self.driver))
        cubin = self.driver / "kernels.cubin"
        source = ROOT / "tests" / "e2e" / "kernels.cu"
        subprocess.run(
            ["nvcc", "-cubin", "-lineinfo", "-arch=sm_90", source, "-o", cubin], check=True
        )
        self.steps = ["proc-address-v2", f"load=module-data:{cubin}", "function=add_to_total"]

    def start(self):
        folder = self.folder
        stages = [f"Sshd{Path(path).name[5:].title()}Path {path}" for path in self.stages]
        settings = [
            f"ListenAddress 127.0.0.1:{self.port}",
            f"PermitOpen 127.0.0.1:{self.port}",
            f"HostKey {folder}/host_key",
            f"AuthorizedKeysFile {folder}/user_key.pub",
            f"SetEnv LD_LIBRARY_PATH={folder}/lib",
            "AcceptEnv TMPDIR",
            "PidFile none",
            "StrictModes no",
            "UsePAM no",
            "KbdInteractiveAuthentication no",
            "MaxSessions 1",
            *stages,
        ]
        environment = {
            "LD_LIBRARY_PATH": f"{folder}/lib",
            "LD_PRELOAD": f"{folder}/lib/libnss_wrapper.so",
            "NSS_WRAPPER_PASSWD": str(self.passwd),
            "NSS_WRAPPER_GROUP": str(write(folder / "group", f"users:*:{GID}:\n")),
        }
        self.log = folder / "log"
        config = write(folder / "sshd_config", "\n".join(settings) + "\n")
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [folder / "bin" / "sshd", "-D", "-e", "-f", config],
                env=environment,
                stdin=subprocess.DEVNULL,
                stderr=log,
                **AS_USER,
            )
        until(lambda: "listening" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def host_line(self, key):
        return f"[127.0.0.1]:{self.port} {(self.folder / f'{key}.pub').read_text()}"


class Account:
    """A user of the server, and a folder on the host from which warpmeter logs in as that user."""

    def __init__(self, server, shell=None, with_password=False):
        self.server = server
        server.accounts += 1
        self.name = f"dev{server.accounts}"
        self.folder = make_folder(server.folder / self.name)
        self.home, self.work, self.temporary = (
            make_folder(self.folder / name) for name in ("my 100% home", "work", "tmp")
        )
        self.cache = self.home / ".cache" / "warpmeter"
        self.binary = server.warpmeter
        self.tools = make_folder(self.folder / "tools")
        shell = shell or script(self.folder / "shell", f'PATH={self.tools}:$PATH exec sh "$@"')
        self.password, hashed = secrets.token_hex(16), "*"
        if with_password:
            crypt = ctypes.CDLL("libcrypt.so.1").crypt
            crypt.restype = ctypes.c_char_p
            hashed = crypt(self.password.encode(), b"$6$salt").decode()
        with server.passwd.open("a") as passwd:
            passwd.write(f"{self.name}:{hashed}:{UID}:{GID}::{self.home}:{shell}\n")
        self.known_hosts = write(self.folder / "known_hosts", server.host_line("host_key"))
        self.key = "other_key" if with_password else "user_key"
        self.settings = []
        self.processes = []

    def stand_in(self, name, body):
        """Takes the place of one of the target's tools."""
        script(self.tools / name, body)

    def environment(self):
        """Whatever host is named, this config leads to the test's server."""
        settings = [
            *self.settings,
            "Host *",
            "HostName 127.0.0.1",
            f"Port {self.server.port}",
            f"User {self.name}",
            f"IdentityFile {self.server.folder / self.key}",
            "IdentitiesOnly yes",
            "IdentityAgent none",
            f"UserKnownHostsFile {self.known_hosts}",
            "GlobalKnownHostsFile /dev/null",
            "KexAlgorithms curve25519-sha256",
            "Ciphers aes128-gcm@openssh.com",
            f"SetEnv TMPDIR={self.temporary}",
        ]
        # A new file each time: an earlier ssh may be reading its own.
        config = write(self.folder / f"config{len(self.processes)}", "\n".join(settings) + "\n")
        pinned = ["-o", "HostName=127.0.0.1", "-p", str(self.server.port)]
        command = shlex.join([shutil.which("ssh"), "-F", str(config), *pinned])
        return {"PATH": "/usr/bin:/bin", "HOME": str(self.work), "WARPMETER_SSH": command}

    def start(self, *words, env=None, **options):
        """In a session of its own, so that no prompt reaches the terminal of whoever tests."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            [self.binary, *words],
            cwd=self.work,
            env={**self.environment(), **(env or {})},
            start_new_session=True,
            **{"text": True, **pipes, **options, **AS_USER},
        )
        self.processes.append(process)
        return process

    def run(self, *words, code=0, stdin=None, **options):
        process = self.start(*words, **options)
        stdout, stderr = process.communicate(stdin, timeout=HANG_LIMIT_S)
        assert process.returncode == code, stderr
        return subprocess.CompletedProcess(words, code, stdout, stderr)

    def count(self, *words, **options):
        return self.run("count", "--ssh", HOST, *words, **options)

    @property
    def gpu(self):
        """The options that give the target a GPU."""
        variables = [
            f"LD_LIBRARY_PATH={self.server.driver}",
            f"PATH={self.server.driver}:/usr/bin:/bin",
            f"FAKE_CUDA_FOLDER={self.temporary}",
        ]
        return [word for variable in variables for word in ("--env", variable)]

    def cuda_program(self, *steps):
        return [str(self.server.program), *self.server.steps, *steps]

    def report(self, name):
        return json.loads(self.run("report", "--format", "json", name).stdout)

    def files(self):
        return sorted(path.name for path in self.work.iterdir())

    def runs(self):
        return list(self.cache.glob("run-*"))

    @property
    def logins(self):
        return self.server.log.read_text().count(f" for {self.name} from 127.0.0.1")

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
            for stream in (process.stdout, process.stderr):
                if stream:
                    stream.close()


class Terminal:
    """Runs warpmeter in the foreground of a terminal."""

    def __init__(self, account, *words):
        self.master, self.slave = pty.openpty()
        self.seen = ""
        self.process = account.start(
            *words,
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.slave),
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def read(self):
        while select.select([self.master], [], [], 0)[0]:
            self.seen += os.read(self.master, 65536).decode(errors="replace")
        return self.seen

    def expect(self, text):
        until(lambda: self.process.poll() is not None or text in self.read())
        assert text in self.read()

    def type(self, text):
        os.write(self.master, text.encode())

    def finish(self):
        until(lambda: self.read() is None or self.process.poll() is not None)
        self.read()
        echoes = termios.tcgetattr(self.master)[3] & termios.ECHO
        os.close(self.master)
        os.close(self.slave)
        assert echoes
        return self.process.returncode
