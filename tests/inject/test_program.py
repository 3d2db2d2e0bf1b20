"""The carried waiter, started by real interpreters and shells from the files that a patched pod describes."""

import ast
import os
import re
import shutil
import subprocess
import sys
from collections import Counter

import pytest

from tests.support import job_pod, patched, waiter_of
from webhook.inject import program

WAIT = ["localhost", "--timeout", "5s", "--on-timeout", "fail", "--check", "dns", "--dns-probe", "false"]
LAUNCHER = "import argparse; print('the launcher ran'); argparse.ArgumentParser().parse_args()\n"
ANSWER = "Server: 10.96.0.10\nAddress: 10.96.0.10:53\n\nName: head.team.svc\nAddress: 10.0.0.7"
NO_ANSWER = "Server: 10.96.0.10\nAddress: 10.96.0.10:53\n\n** server can not find head: NXDOMAIN"


@pytest.fixture
def start(tmp_path):
    """Runs the waiter of a pod whose command is `name`, as the kubelet would, with the volume in a folder."""

    def run(name, args=WAIT, env=None, edit=str):
        pod = patched(job_pod([str(name), "t.py"], {"PET_MASTER_ADDR": "job-0.peers"} | (env or {})))
        folder, container = tmp_path / "volume", waiter_of(pod)
        folder.mkdir(exist_ok=True)
        for item in pod["spec"]["volumes"][-1]["projected"]["sources"][0]["downwardAPI"]["items"]:
            key = item["fieldRef"]["fieldPath"].split("'")[1]
            (folder / item["path"]).write_text(edit(pod["metadata"]["annotations"][key]))
        mount = container["volumeMounts"][-1]["mountPath"]
        variables = {each["name"]: each.get("value", "").replace(mount, str(folder)) for each in container["env"]}
        command = [word.replace(mount, str(folder)) for word in container["command"]]
        return subprocess.run(
            command + args, env=variables, cwd=tmp_path, capture_output=True, text=True, timeout=30, check=False
        )

    return run


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def ending(result):
    return result.returncode, result.stderr.splitlines()[-1].removeprefix("startgate: ")


def has_found(result):
    code, message = ending(result)
    return code == 0 and message.startswith("found localhost") and "plain lookups" not in result.stderr


@pytest.fixture
def programs(tmp_path):
    return {
        "python": sys.executable,
        "sh": "/bin/sh",
        "bash": shutil.which("bash"),
        "launcher": script(tmp_path / "plain/torchrun", f"#!{sys.executable}\n{LAUNCHER}"),
        "wrapper": script(
            tmp_path / "wrapper/torchrun",
            f'#!/bin/sh\nset -e\nat=$(python3 -c "print(\'plain\')")\nexec python3 "$at/torchrun" "$@"\n',  # noqa: F541
        ),
    }


@pytest.mark.parametrize("name", ["python", "sh", "bash", "launcher", "wrapper"])
def test_each_program_runs_the_waiter_and_none_of_the_jobs_own_code(start, programs, tmp_path, name):
    for module in ("socket", "signal", "zlib", "sitecustomize"):
        (tmp_path / f"{module}.py").write_text("print('the job ran'); raise SystemExit(9)")
    env = {
        "PATH": os.path.dirname(sys.executable),  # noqa: PTH120
        "PYTHONPATH": str(tmp_path),
        "BASH_ENV": str(script(tmp_path / "profile", "exit 9")),
    }
    result = start(programs[name], env=env)
    assert has_found(result), result.stderr
    assert result.stdout == ""


def test_a_launcher_that_ignores_the_hook_lets_the_pod_go(start, tmp_path):
    result = start(script(tmp_path / "torchrun", f"#!{sys.executable} -I\n{LAUNCHER}"))
    assert (result.returncode, result.stderr) == (0, "")
    assert "usage: torchrun" in result.stdout


@pytest.mark.parametrize("name", ["python", "launcher"])
def test_a_python_that_cannot_load_the_waiter_lets_the_pod_go(start, programs, name):
    code, message = ending(start(programs[name], edit=lambda text: text.replace("zlib", "missing")))
    assert (code, message[:7]) == (0, "let go:")


def test_the_joined_program_suits_the_oldest_python_and_defines_each_name_once():
    tree = ast.parse(program.joined(), feature_version=(3, 7))
    names = [node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    names += [ast.unparse(node.targets[0]) for node in tree.body if isinstance(node, ast.Assign)]
    assert "run_in_pod" in names
    assert [name for name, count in Counter(names).items() if count > 1] == []
    assert not re.search(r"^\s*(from|import) webhook", program.joined(), re.MULTILINE)


@pytest.fixture
def poll(start, tmp_path):
    """Runs the shell's waiter in an image with no Python, whose only tools are the given stand-ins."""

    def run(args, **tools):
        script(tmp_path / "bin/sleep", f"#!/bin/sh\nexec {shutil.which('sleep')} 0.05")
        for name, text in tools.items():
            script(tmp_path / "bin" / name, f"#!/bin/sh\n{text}")
        return ending(start("/bin/sh", args.split(), {"PATH": str(tmp_path / "bin")}))

    return run


@pytest.mark.parametrize(
    ("says", "exits", "expected"), [(ANSWER, 1, (0, "found head")), (NO_ANSWER, 0, (1, "gave up on"))]
)
def test_the_exit_code_of_nslookup_is_not_trusted(poll, says, exits, expected):
    code, message = poll("head --timeout 1s --on-timeout fail", nslookup=f"echo '{says}'; exit {exits}")
    assert (code, message[:10]) == expected


def test_polling_takes_the_flags_that_it_has_no_use_for(poll):
    flags = "--timeout 9s --check auto --end-early true --dns-probe false --watcher watcher.svc:80 --barrier true"
    assert poll(f"head {flags}", getent='[ "$2" = head ]') == (0, "found head")
    assert poll(flags, getent="false")[1].startswith("let go:")


@pytest.mark.parametrize(("check", "expected"), [("auto", (0, "let go:")), ("tcp", (1, "gave up"))])
def test_only_a_port_that_was_asked_for_fails_a_pod(poll, check, expected):
    code, message = poll(f"head:1 --timeout 1s --on-timeout fail --check {check}", getent="true", nc="false")
    assert (code, message[:7]) == expected


@pytest.mark.parametrize(("own", "expected"), [("launcher", "found a.job b"), ("@none", "found launcher.job a.job b")])
def test_polling_reads_a_hostfile(poll, tmp_path, own, expected):
    (tmp_path / "hosts").write_text("launcher.job slots=1\r\n# note\r\na.job:2\r\n10.0.0.1\r\n\r\nb")
    assert poll(f"--timeout 9s --hostfile hosts --self {own}", getent="true") == (0, expected)


def test_an_image_that_cannot_look_a_name_up_lets_the_pod_go(poll):
    assert poll("head --timeout 9s") == (0, "let go: this image has no Python, getent or nslookup")
