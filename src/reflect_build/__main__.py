"""Where the program starts: what has to happen before the rest is imported."""

import atexit
import gc
import os
import sys


def run() -> None:
    # Page names are UTF-8 whatever the locale, and only a new interpreter can be told so.
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions and os.name != "nt":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # An agent waits for this at every step, so it goes round click.
    if sys.argv[1:2] == ["hook"] and sys.argv[2:] not in (["-h"], ["--help"]):
        gc.disable()
        from reflect_build.delivery.hook.entry import run_hook

        run_hook(sys.argv[2:])
        os._exit(0)  # even if nobody reads the reply any more
    _run_a_command()


def _seldom_look_for_cycles() -> None:
    """Our records hold none. A run that finds most things cached ends before the first search."""

    def from_then_on(*_: object) -> None:
        gc.set_threshold(50_000, 20)

    gc.set_threshold(600_000)
    gc.callbacks.append(from_then_on)
    if os.name == "posix":
        os.register_at_fork(before=from_then_on)


def _run_a_command() -> None:
    from reflect_build.system.memory import OUT_OF_MEMORY, is_out_of_memory
    from reflect_build.system.streams import steady_streams

    _seldom_look_for_cycles()
    # Our matrices are small, and numpy's idle threads would spin on every core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # spares Python a last search for cycles
    output = steady_streams()
    try:
        from reflect_build.cli import main
        from reflect_build.cli.options import COMPLETE_VARIABLE

        # Under any other name, such as reflect-build.exe, a Tab would run the main job.
        main(complete_var=COMPLETE_VARIABLE)
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    except SystemExit as leaving:
        sys.stdout.flush()
        # A reader that left, such as `head`, had all that it wanted.
        if output.failure and not isinstance(output.failure, BrokenPipeError):
            cause = f"standard output cannot be written: {output.failure.strerror}"
            print(f"error: {cause}. Only the report was lost.", file=sys.stderr)
            raise SystemExit(leaving.code or 1) from None
        raise
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        raise SystemExit(f"error: {'. '.join(OUT_OF_MEMORY)}") from None


if __name__ == "__main__":
    run()
