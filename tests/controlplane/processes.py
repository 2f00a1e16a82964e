"""Child processes that log to a file, and waiting for what they do."""

import socket
import subprocess
import time
from pathlib import Path


def free_ports(count: int) -> list[int]:
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def eventually(probe, what, seconds=60, pause=0.02):
    """The first true value that `probe` returns. A failed connection counts as not yet."""
    deadline, failure = time.monotonic() + seconds, None
    while time.monotonic() < deadline:
        try:
            if found := probe():
                return found
        except OSError as error:
            failure = error
        time.sleep(pause)
    raise TimeoutError(f"waited {seconds} s for {what}") from failure


class Process(subprocess.Popen):
    """Both of its streams go to `log`. As a context manager, it ends with the block."""

    def __init__(self, argv, log: Path, **options):
        self.log = log
        with log.open("wb") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            super().__init__(list(map(str, argv)), **streams | options)

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.kill()
        self.wait()

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def until(self, probe, what, **patience):
        """Like `eventually`, but gives up at once if the process ends, and shows its log."""

        def while_alive():
            if self.poll() is not None:
                raise RuntimeError(f"{self.log.stem} exited with {self.returncode} before {what}")
            return probe()

        try:
            return eventually(while_alive, what, **patience)
        except (RuntimeError, TimeoutError) as error:
            error.add_note(self.output()[-3000:])
            raise
