"""Run as a script: runs a command, and ends its own process group as soon as its input closes.

Whoever starts it holds that input open. The command and its children thus cannot outlive the starter, however it dies.
"""

import os
import signal
import subprocess
import sys
import threading


def _end_with_input(command: "subprocess.Popen[bytes]") -> None:
    os.read(0, 1)
    if os.name == "posix":
        os.killpg(os.getpid(), signal.SIGKILL)
    command.kill()


if __name__ == "__main__":
    started = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
    threading.Thread(target=_end_with_input, args=(started,), daemon=True).start()
    sys.exit(started.wait())
