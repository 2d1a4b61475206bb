"""The `fourfold` command. Only click is imported until a subcommand runs, so `--help` loads no engine."""

import signal

from fourfold._cli.commands import fourfold

_TERMINATION_SIGNALS = [number for number in signal.Signals if number.name in ("SIGHUP", "SIGTERM")]


def main() -> None:
    for number in _TERMINATION_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores SIGHUP
            signal.signal(number, _raise_interrupt)
    fourfold(prog_name="fourfold")


def _raise_interrupt(*_: object) -> None:
    """Unwind as on Ctrl-C, which deletes temporary files. A repeated signal must not abort that cleanup."""
    for number in _TERMINATION_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt
