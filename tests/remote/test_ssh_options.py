"""Hosts, projects of Nsight Compute and --dry-run. No ssh runs here."""

import json
import shlex

import pytest

LAUNCHER = {
    "activity/profile/enableprofilingfromstart": True,
    "activity/profile/kernelname": "",
    "activity/profile/launchcapturecount": "0",
    "activity/profile/launchskipcount": "0",
    "platform/armserver/executable": "",
    "platform/l4t/arguments": "--frames 12",
    "platform/l4t/environment": "",
    "platform/l4t/executable": "/home/ada/new work/blur",
    "platform/l4t/executable/history": ["/home/ada/sharpen"],
    "platform/linux (aarch64)/device": "xavier.invalid",
    "platform/linux/environment": "DISPLAY=:0",
    "platform/linux/executable": "",
    "ssh/armserver/host": "rack.invalid",
    "ssh/armserver/user": "root",
    "ssh/l4t/deploymentdir": "/tmp/var/",
    "ssh/l4t/host": "xavier.invalid",
    "ssh/l4t/port": "22",
    "ssh/l4t/user": "ada",
}
SSH = "ssh -T -o ServerAliveInterval=15"


def project(changes=None):
    launcher = {**LAUNCHER, **(changes or {})}
    return json.dumps({"files": [], "launcher": launcher}, indent=4, ensure_ascii=False)


def pasted(text):
    parts = text.replace("    ", "\u00a0").split('"')
    return "".join(part + "\u201c\u201d"[n % 2] for n, part in enumerate(parts[:-1])) + parts[-1]


def dry_run(shell, *words, **options):
    facts = {}
    for line in shell.run("count", "--dry-run", *words, **options).stdout.splitlines():
        label, value = line.split(":", 1)
        facts.setdefault(label, []).append(value.strip())
    return {label: " + ".join(values) for label, values in facts.items()}


def with_project(shell, text, *words):
    (shell.folder / "a.ncu-proj").write_bytes(text.encode())
    return dry_run(shell, "--ncu-proj", "a.ncu-proj", *words)


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("form", [str, pasted])
def test_every_copy_of_a_project_means_the_same(shell, start, newline, form):
    facts = with_project(shell, start + form(project()).replace("\n", newline))
    assert facts == dry_run(
        shell, "--ssh", "ada@xavier.invalid", "/home/ada/new work/blur", "--frames", "12"
    )
    assert facts["Would run"] == "'/home/ada/new work/blur' --frames 12"
    assert facts["On host"] == "ada@xavier.invalid"


FULL = {
    "activity/profile/enableprofilingfromstart": False,
    "activity/profile/kernelname": "^blur|edge",
    "activity/profile/launchcapturecount": "5",
    "activity/profile/launchskipcount": 2,
    "platform/l4t/arguments": "\"a b\" 'c $d' e\\ f \u201cg\u201d",
    "platform/l4t/environment": "A=1; B=x y;",
    "platform/l4t/workingdir": "/data",
    "ssh/l4t/port": "2222",
}


def test_a_project_gives_filters_variables_and_folder(shell):
    line = """--ssh ada@xavier.invalid:2222 --cwd /data --env A=1 --env 'B=x y'
        -k 'regex:^blur|edge' -s 2 -c 5 --profile-from-start off
        '/home/ada/new work/blur' 'a b' 'c $d' 'e f' \u201cg\u201d"""
    assert with_project(shell, project(FULL)) == dry_run(shell, *shlex.split(line))


def test_options_overrule_a_project(shell):
    facts = with_project(
        shell, project(FULL), "--ssh", "b.invalid", "-k", "x", "--env", "A=2", "./own"
    )
    assert (facts["On host"], facts["Kernel"], facts["Would run"]) == ("b.invalid", "x", "./own")
    assert (facts["Variable"], facts["In folder"]) == ("A=1 + B=x y + A=2", "/data")


def test_of_two_platforms_the_selected_or_the_named_one_is_taken(shell):
    both = {"platform/armserver/executable": "/opt/big"}
    assert with_project(shell, project(both))["On host"] == "ada@xavier.invalid"
    assert with_project(shell, project(both), "--ssh", "me@rack.invalid")["Would run"] == "/opt/big"


def test_a_project_without_a_host_runs_here(shell):
    launcher = {
        "platform/linux/executable": "/bin/sh",
        "platform/linux/arguments": "-c 'echo $PWD $A'",
        "platform/linux/environment": "A=1",
        "platform/linux/workingdir": str(shell.temporary),
    }
    (shell.folder / "a.ncu-proj").write_text(json.dumps({"launcher": launcher}))
    assert shell.run("time", "--ncu-proj", "a.ncu-proj").stdout == f"{shell.temporary} 1\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is not JSON"),
        (project()[:200], "it is not JSON"),
        ("[" * 5000, "it is not JSON"),
        ('{"launcher": ["a"]}', "no launcher settings"),
        (project({"platform/l4t/executable": ""}), "names no program"),
        (project({"platform/l4t/arguments": "'a"}), "open quote"),
        (project({"activity/profile/launchskipcount": "some"}), "whole number"),
        (project({"ssh/l4t/user": "-oProxyCommand=x"}), "is not a host"),
        (
            project({"platform/armserver/executable": "a", "platform/linux (aarch64)/device": ""}),
            "choose one",
        ),
    ],
    ids=range(9),
)
def test_a_bad_project_is_explained(shell, text, message):
    (shell.folder / "a.ncu-proj").write_text(text)
    assert message in shell.run("count", "--dry-run", "--ncu-proj", "a.ncu-proj", code=125).stderr


@pytest.mark.parametrize(
    ("host", "words"),
    [
        ("orin.invalid", "orin.invalid"),
        ("dev@orin.invalid:2222", "-p 2222 dev@orin.invalid"),
        ("ssh://dev@corp@orin.invalid:23", "-p 23 dev@corp@orin.invalid"),
        ("2001:db8::1", "2001:db8::1"),
        ("dev@[2001:db8::1]:23", "-p 23 dev@2001:db8::1"),
    ],
)
def test_forms_of_a_host(shell, host, words):
    facts = dry_run(shell, "--ssh", host, "./app")
    assert facts["Through"] == f"{SSH} {words} 'exec /bin/sh'"
    assert shlex.split(facts["On host"]) == [host.removeprefix("ssh://")]
    assert shell.files() == []


@pytest.mark.parametrize(
    "host", ["-oProxyCommand=x", "a@-b", "a b", "$(x)", "a:0", "a:ssh", "a@", "@a", "[::1"]
)
def test_what_is_no_host_is_refused(shell, host):
    assert "is not a host" in shell.run("count", "--dry-run", "--ssh", host, "x", code=125).stderr


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("count --upload x", 125, "add --ssh"),
        ("count --cwd absent x", 125, "No such file"),
        ("count --env =1 x", 125, "NAME=VALUE"),
        ("count --env NO_SUCH_VARIABLE x", 125, "is not set here"),
        ("count --ncu-proj absent", 125, "No such file"),
        ("fetch", 2, "give a host"),
        ("doctor orin", 2, "give --ssh HOST"),
        ("doctor --env A=1", 2, "is for --ssh"),
    ],
)
def test_bad_options_are_explained(shell, line, code, message):
    assert message in shell.run(*line.split(), code=code).stderr
