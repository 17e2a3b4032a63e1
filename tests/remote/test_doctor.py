"""doctor, on made-up systems, over the fake driver or none."""

import json
import os
import re

import pytest
from cli_harness import BUILD, ROOT

FAKE_DRIVER = BUILD / "tests" / "fake_driver"
SYS_ADMIN = 1 << 21
DESKTOP = {
    "proc/driver/nvidia/version": "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05  Sat",
    "proc/driver/nvidia/params": "ResmanDebugLevel: 4294967295\nRmProfilingAdminOnly: 1\n",
    "dev/nvidiactl": 0o666,
    "dev/nvidia0": 0o666,
}
ORIN = {
    "etc/nv_tegra_release": "# R35 (release), REVISION: 4.1, GCID: 1, BOARD: t186ref\n",
    "proc/device-tree/model": "NVIDIA Jetson AGX Orin Developer Kit\0",
    "dev/nvmap": 0o660,
    "dev/nvgpu/igpu0/ctrl": 0o660,
    "dev/nvgpu/igpu0/prof": 0o600,
}
PCI_GPU = {"sys/bus/pci/devices/1/vendor": "0x10de\n", "sys/bus/pci/devices/1/class": "0x030200\n"}
WSL2 = {"proc/sys/kernel/osrelease": "5.15.153.1-microsoft-standard-WSL2\n", "dev/dxg": 0o666}
DOCKER = {".dockerenv": ""}


class Doctor:
    """Device nodes are files of the group that the tree calls video."""

    def __init__(self, shell):
        self.shell = shell
        self.root = shell.folder / "root[1]"
        self.root.mkdir()
        self.video = os.getgid() or 44
        self.environment = {}

    def make(self, files, in_video=False, members="", capabilities=0):
        uid, groups = os.getuid() + 1, self.video if in_video else ""
        ids = f"Uid:\t{uid}\nGid:\t70000\nGroups:\t{groups} \n"
        files = {
            "etc/os-release": 'NAME="Ubuntu"\nPRETTY_NAME="Ubuntu 20.04.6 LTS"\n',
            "etc/passwd": f"ada:x:{uid}:70000::/home/ada:/bin/sh\n",
            "etc/group": f"ada:x:70000:\nvideo:x:{self.video}:{members}\n",
            "proc/self/status": f"{ids}CapEff:\t{capabilities:016x}\n",
            **files,
        }
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else "")
            if isinstance(content, int):
                os.chown(path, -1, self.video)
                path.chmod(content)

    def examine(self, *words, driver=True, **variables):
        """Without `driver`, a broken one hides any that this machine has."""
        (self.shell.temporary / "libcuda.so.1").write_text("")
        self.environment = {
            "WARPMETER_SYSTEM_ROOT": str(self.root),
            "LD_LIBRARY_PATH": str(FAKE_DRIVER if driver else self.shell.temporary),
            "FAKE_CUDA_FOLDER": str(self.shell.temporary),
            "XDG_CACHE_HOME": str(self.shell.temporary),
            **variables,
        }
        self.shell.env.pop("CUDA_VISIBLE_DEVICES", None)
        run = self.shell.run("doctor", "--format", "json", *words, env=self.environment)
        found = json.loads(run.stdout)
        self.text = self.shell.run("doctor", "--width", "0", *words, env=self.environment).stdout
        self.fixes = {problem["id"]: problem["fix"] for problem in found["problems"]}
        self.works = {name for name, mode in found["modes"].items() if mode["works"]}
        shown = [*self.fixes.values(), *found["counters"]["unlock"]]
        assert [advice for advice in shown if advice not in self.text] == []
        return found


@pytest.fixture
def doctor(shell):
    return Doctor(shell)


def test_this_machine(shell):
    found = json.loads(shell.run("doctor", "--format", "json").stdout)
    assert (found["user"]["uid"], found["system"]["kernel"]) == (os.getuid(), os.uname().release)
    assert len(found["user"]["groups"]) == len({os.getgid(), *os.getgroups()})


def test_a_desktop_whose_counters_are_restricted_is_fine(doctor):
    doctor.make(DESKTOP)
    found = doctor.examine()
    assert doctor.fixes == {}
    assert doctor.works == {"count", "time", "trace", "report", "inspect"}
    assert (found["driver"]["cuda_version"], found["driver"]["module_version"]) == (
        "13.0",
        "535.104.05",
    )
    assert (found["gpus"][0]["name"], found["gpus"][0]["sm"]) == ("Fake GPU 0", 90)
    assert found["gpus"][0]["self_test"] == {
        "verdict": "not needed",
        "reason": None,
        "remembered": False,
    }
    assert found["counters"]["state"] == "restricted"
    assert "NVreg_RestrictProfilingToAdminUsers=0" in doctor.text
    assert (found["jetson"], found["system"]["container"], found["system"]["wsl"]) == (None,) * 3
    assert "No problem was found" in doctor.text


@pytest.mark.parametrize(
    ("files", "capabilities", "state", "unlock"),
    [
        ({"proc/driver/nvidia/params": "RmProfilingAdminOnly: 0\n"}, 0, "open", None),
        ({"proc/driver/nvidia/params": ""}, 0, "unknown", None),
        ({}, SYS_ADMIN, "open", None),
        (DOCKER, 0, "restricted", "--cap-add SYS_ADMIN"),
        ({**DOCKER, "proc/self/uid_map": "0 1000 1\n"}, SYS_ADMIN, "restricted", "not rootless"),
    ],
)
def test_counters(doctor, files, capabilities, state, unlock):
    doctor.make({**DESKTOP, **files}, capabilities=capabilities)
    counters = doctor.examine()["counters"]
    assert counters["state"] == state
    assert unlock in counters["unlock"][0] if unlock else counters["unlock"] == []


def test_a_jetson(doctor):
    doctor.make(ORIN, in_video=True)
    found = doctor.examine()
    model = "NVIDIA Jetson AGX Orin Developer Kit"
    assert found["jetson"] == {"model": model, "jetpack": "5.1.2", "l4t": "35.4.1"}
    assert f"{model}, JetPack 5.1.2" in doctor.text
    assert found["user"]["groups"] == ["ada", "video"]
    assert [node["path"] for node in found["nodes"] if not node["usable"]] == [
        "/dev/nvgpu/igpu0/prof"
    ]
    assert (found["counters"]["state"], doctor.fixes) == ("restricted", {})
    assert "usermod" not in doctor.text


@pytest.mark.parametrize(
    ("files", "members", "fix"),
    [
        ({}, "", "sudo usermod -aG video ada"),
        ({}, "bob,ada", "Log in again"),
        (DOCKER, "", "--group-add {video}"),
        ({"dev/nvmap": 0o600}, "", "udev rule"),
    ],
)
def test_a_jetson_user_outside_the_video_group(doctor, files, members, fix):
    doctor.make({**ORIN, **files}, members=members)
    found = doctor.examine(FAKE_CUDA_FAIL="cuInit")
    assert [problem["id"] for problem in found["problems"]] == [
        "device-permission",
        "driver-failed",
    ]
    assert fix.format(video=doctor.video) in doctor.fixes["device-permission"]
    assert doctor.works == {"report", "inspect"}


@pytest.mark.parametrize(
    ("files", "fix"),
    [
        ({}, "--ssh HOST"),
        (PCI_GPU, "install its driver"),
        ({**PCI_GPU, "proc/modules": "nouveau 1 0 - Live\n"}, "nouveau"),
        (DESKTOP, "only its library is missing"),
        (DOCKER, "--gpus all"),
        ({**DOCKER, "etc/nv_tegra_release": ""}, "--runtime nvidia"),
        ({".singularity.d/env": ""}, "--nv"),
        (WSL2, "driver in Windows"),
        ({"proc/sys/kernel/osrelease": "4.4.0-19041-Microsoft\n"}, "--set-version"),
    ],
)
def test_no_driver(doctor, files, fix):
    doctor.make(files)
    found = doctor.examine(driver=False)
    assert list(doctor.fixes) == ["no-driver"]
    assert fix in doctor.fixes["no-driver"]
    assert (found["gpus"], found["driver"]["library"]) == ([], None)
    assert doctor.works == {"report", "inspect"}


def test_wsl2(doctor):
    doctor.make(WSL2)
    found = doctor.examine()
    assert (found["system"]["wsl"], found["counters"]["state"], doctor.fixes) == (2, "unknown", {})
    assert "Control Panel" in doctor.text


def test_a_driver_that_does_not_start(doctor):
    doctor.make(PCI_GPU)
    assert doctor.examine(FAKE_CUDA_FAIL="cuInit")["driver"]["init_result"] == 100
    assert "modprobe nvidia" in doctor.fixes["driver-failed"]
    doctor.examine(FAKE_CUDA_FAIL="cuInit", CUDA_VISIBLE_DEVICES="")
    assert "CUDA_VISIBLE_DEVICES" in doctor.fixes["driver-failed"]


def test_a_gpu_before_volta_is_only_timed(doctor):
    doctor.make(DESKTOP)
    found = doctor.examine(FAKE_CUDA_SM="61")
    assert found["gpus"][0]["self_test"] is None
    assert doctor.works == {"time", "report", "inspect"}
    assert "by events" in found["modes"]["time"]["note"]
    assert "Volta" in doctor.fixes["unsupported-gpu"]


def test_a_self_test_that_does_not_pass_is_a_problem(doctor):
    doctor.make(DESKTOP)
    found = doctor.examine("--self-test", FAKE_CUDA_FAIL="cuLinkCreate_v2")
    test = found["gpus"][0]["self_test"]
    assert test["verdict"] in ("failed", "undecided")
    assert test["reason"] in found["problems"][0]["text"]
    assert doctor.works == {"time", "report", "inspect"}


def test_an_empty_tree(doctor):
    found = doctor.examine()
    assert (found["system"]["name"], found["user"]["name"], found["nodes"]) == (None, None, [])


def test_the_page_on_troubleshooting_lists_every_problem():
    source = (ROOT / "src" / "cli" / "doctor_advice.c").read_text()
    calls = "".join(re.findall(r"add_(?:plain_)?problem\(\s*checkup,([^,;]*)", source))
    ids = re.findall(r'"([a-z-]+)"', calls)
    page = (ROOT / "docs" / "troubleshooting.md").read_text()
    assert len(ids) >= 10
    assert [name for name in ids if f"`{name}`" not in page] == []
