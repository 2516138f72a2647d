"""The process of the `rulekit` command: how errors, warnings and Ctrl-C end up.

Nothing slow is imported up here, where Ctrl-C would still give a traceback.
"""

import atexit
import gc
import os
import signal
import sys
import warnings

_INTERRUPTED = 130


def main() -> None:
    gc.set_threshold(300_000)  # Looking for cycles, often and again at exit, took a sixth of a short command.
    atexit.register(gc.freeze)
    os.environ.setdefault("POT_BACKEND_DISABLE_PYTORCH", "1")  # Otherwise POT spends seconds on importing torch.
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    listening = signal.getsignal(signal.SIGINT) is signal.default_int_handler  # A background job ignores Ctrl-C.
    try:
        if listening:
            signal.signal(signal.SIGINT, interrupt)
        _run()
    except (KeyboardInterrupt, Exception):
        if not interrupted:
            raise
        sys.exit(_INTERRUPTED)  # In the middle of an import or of a call into C, Ctrl-C comes out as any error.
    finally:
        if listening:
            signal.signal(signal.SIGINT, signal.SIG_DFL)


def _run() -> None:
    from rulekit.cli.app import application
    from rulekit.cli.output import checked_output
    from rulekit.errors import RulekitError, RulekitWarning

    warnings.showwarning = lambda message, *_, **__: print(message, file=sys.stderr)
    warnings.simplefilter("ignore")
    warnings.simplefilter("default", RulekitWarning)
    try:
        with checked_output():
            application(sys.argv[1:])(prog_name="rulekit")
    except RulekitError as error:
        warnings.simplefilter("ignore")  # A recording that was left half read would still sum up its oddities.
        print(error if error.span else f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("error: out of memory; try a smaller input, or a lower --steps or --max-states", file=sys.stderr)
        sys.exit(3)
