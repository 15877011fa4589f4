"""The `workbench` program. It tunes the interpreter before it imports the command line."""

import atexit
import gc
import sys


def main() -> None:
    # Imports create many long-lived objects. With this threshold, a start needs no collection.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # or the last collections would delay the exit by tenths of a second
    # httpx would import its own command line, and with it most of rich, unless that import fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    from workbench import cli

    cli.main()


if __name__ == "__main__":
    main()
