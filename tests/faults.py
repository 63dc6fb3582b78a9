"""Making file operations fail, and runs die, at a chosen moment."""

import contextlib
import io
import itertools
import json
import os
import shutil
import traceback

import pytest

KILLED = 77
OPERATIONS = ("open", "fsync", "mkdir", "replace", "unlink", "rmdir", "chmod")
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")


class Faults:
    """Counts file operations. The doomed one fails, and with `lasting` so do all after it."""

    def __init__(self, doomed, error, *, lasting=False):
        self.doomed, self.error, self.lasting = doomed, error, lasting
        self.calls = []

    @property
    def struck(self):
        return self.calls[self.doomed] if len(self.calls) > self.doomed else None

    @contextlib.contextmanager
    def active(self):
        with pytest.MonkeyPatch.context() as patch:
            for name in OPERATIONS:
                patch.setattr(os, name, self._flaky(name, getattr(os, name)))
            patch.setattr(io, "open", self._flaky("open", self._opener(io.open)))
            yield self

    def _flaky(self, name, real):
        def operation(*arguments, **options):
            number = len(self.calls)
            self.calls.append(name)
            if number == self.doomed or (self.lasting and number > self.doomed):
                if isinstance(self.error, KeyboardInterrupt):  # a signal is seen after the call
                    with contextlib.suppress(OSError):
                        real(*arguments, **options)
                raise self.error
            return real(*arguments, **options)

        return operation

    def _opener(self, real_open):
        flaky = self._flaky

        class Writer(io.BufferedWriter):
            def write(self, content):
                half = len(content) // 2
                return super().write(content[:half]) + flaky("write", super().write)(content[half:])

        def open_file(file, mode="r", *arguments, **options):
            if mode in ("wb", "xb") and not isinstance(file, int):
                return Writer(io.FileIO(file, mode))
            return real_open(file, mode, *arguments, **options)

        return open_file


def in_a_child(work):
    """What the work returns, in a process that it may limit or end. None if it was killed."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        status = 1
        try:
            with os.fdopen(writing, "w") as pipe:
                try:
                    json.dump(work(), pipe, default=str)
                    status = 0
                except BaseException:
                    pipe.write(traceback.format_exc())
        finally:
            os._exit(status)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        said = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, KILLED), said
    return None if status == KILLED else json.loads(said)


def dies_at_rename(doomed, work):
    """Whether a child doing the work was killed. Each rename is two moments: before and after."""
    moments, rename = itertools.count(), os.replace

    def replace(source, target):
        if next(moments) == doomed:
            os._exit(KILLED)
        rename(source, target)
        if next(moments) == doomed:
            os._exit(KILLED)

    def to_the_end():
        os.replace = replace
        work()
        return True

    return in_a_child(to_the_end) is None


def files_in(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


def owners_files(root):
    """Every file and folder, stray temporary ones included, but for git's and our private ones."""
    private = (".git", ".reflect/state", ".reflect/cache", "reflect-site")
    return {
        name: content
        for name, content in files_in(root).items()
        if not any(f"{name}/".startswith(f"{folder}/") for folder in private)
    }


def checkpoint(folder):
    """Returns a function that puts the folder back as it is now."""
    copy = shutil.copytree(folder, f"{folder}-{os.urandom(4).hex()}")

    def restore():
        shutil.rmtree(folder)
        shutil.copytree(copy, folder)

    return restore
