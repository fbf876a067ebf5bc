"""Figures are drawn in a process of their own, since vl-convert aborts on failures of any kind.

This file is also that process's script, so it imports nothing of Kernet's.
"""

import atexit
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any


class Drawer:
    """Runs vl-convert's functions, one at a time. A process that dies is replaced on next use."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        atexit.register(self.stop)

    def __call__(self, function: str, *arguments: Any, **options: Any) -> Any:
        """The function's result, the error that it raised, or None if the process died."""
        with self._lock:
            try:
                return self._ask((function, arguments, options))
            except (OSError, EOFError, pickle.UnpicklingError):
                self.stop()
                return None
            except BaseException:
                self.stop()  # After Ctrl-C, the next figure would get this one's answer.
                raise

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()

    def _ask(self, request: object) -> Any:
        if self._process and self._process.poll() is not None:
            self.stop()
        self._process = process = self._process or subprocess.Popen(
            # Without -P, the modules beside this file would hide the standard library's.
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert process.stdin and process.stdout
        pickle.dump(request, process.stdin)
        process.stdin.flush()
        return pickle.load(process.stdout)


def _serve() -> None:
    """Ends with an error when its parent does, and the pipe closes."""
    import vl_convert

    while True:
        function, arguments, options = pickle.load(sys.stdin.buffer)
        try:
            result = getattr(vl_convert, function)(*arguments, **options)
        except ValueError as error:
            result = error
        pickle.dump(result, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
