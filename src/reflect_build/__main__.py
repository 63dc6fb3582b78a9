"""Where the program starts: what has to happen before the rest is imported."""

import atexit
import gc
import os
import sys


def run() -> None:
    # Page names are UTF-8 whatever the locale, and only a new interpreter can be told so.
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions and os.name != "nt":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # Our records hold no cycles, and looking for some every 700 objects costs a tenth of a run.
    gc.set_threshold(50_000, 20)
    # Our matrices are small, and numpy's idle threads would spin on every core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # spares Python a last search for cycles
    try:
        from reflect_build.cli import main
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    main()


if __name__ == "__main__":
    run()
