"""Both runs of analyze go over one login, and are joined here."""

import shutil

from ssh_harness import HOST


def test_an_uploaded_program_is_joined_although_its_folder_changes(account):
    shutil.copy(account.server.program, account.work / "app")
    steps = account.cuda_program("launches=2", "show=total")[1:]
    run = account.run("analyze", "--ssh", HOST, "--upload", *account.gpu, "./app", *steps)
    assert run.stdout == "total 106\n"
    report = account.report("app.wm")
    assert [launch["status"] for launch in report["launches"]] == ["joined"] * 2
    assert (account.logins, account.runs(), account.files()) == (1, [], ["app", "app.wm"])


def test_both_runs_read_a_file_on_stdin(account):
    (account.work / "in").write_text("typed\n")
    script = ["sh", "-c", 'read -r word; echo "got $word" >&2; exec "$@"', "sh"]
    words = ["analyze", "--ssh", HOST, *account.gpu, *script, *account.cuda_program("launch")]
    with (account.work / "in").open() as stdin:
        stderr = account.start(*words, stdin=stdin).communicate(timeout=60)[1]
    assert stderr.splitlines().count("got typed") == 2
