"""Running a program in a real terminal, 80 columns wide."""

import os
import re
import subprocess

import pytest


def in_terminal(command, cwd=None, prompt=None, typed=()):
    """What it showed. Each `prompt` gets the next line of `typed`, and after those `q`."""
    pty, termios = map(pytest.importorskip, ("pty", "termios"))
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (24, 80))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    environment = os.environ | {"COLUMNS": "80"}
    with subprocess.Popen(command, cwd=cwd, env=environment, **streams) as run:
        os.close(theirs)
        screen, waiting, answered = b"", list(typed), 0
        while chunk := _read(ours):
            screen += chunk
            if prompt and len(re.findall(prompt.encode(), screen)) > answered:
                os.write(ours, (waiting.pop(0) if waiting else "q").encode() + b"\n")
                answered += 1
    os.close(ours)
    assert run.returncode == 0, screen.decode()
    return screen.decode()


def as_left(screen):
    """With no colour, and each line as last written, since progress overwrites itself."""
    lines = re.sub(r"\x1b\[[0-9;]*m", "", screen).split("\r\n")
    return "\n".join(line.rpartition("\r")[2] for line in lines)


def _read(descriptor):
    try:
        return os.read(descriptor, 65_536)
    except OSError:  # Linux's way of saying that the other end has closed
        return b""
