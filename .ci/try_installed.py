"""Explores, checks, designs and serves with an installed dslens, in an empty folder.

Usage: try_installed.py PROGRAM
"""

import os
import select
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PATIENCE_SECONDS = 120
PAGE = "-- name: cheap_books\nSELECT * FROM Book WHERE price < @most [[AND category = @category]] LIMIT 20"


def run(program: str, *arguments: str, status: int = 0, prints: str) -> None:
    """Runs one command, which must end with this status and print this text."""
    print("dslens", *arguments, flush=True)
    result = subprocess.run([program, *arguments], capture_output=True, encoding="utf-8", check=False)
    output = result.stdout + result.stderr
    if result.returncode != status or prints not in output:
        sys.exit(f"expected status {status} and {prints!r}, but got status {result.returncode}:\n{output}")


def explore(program: str) -> None:
    """Opens the explorer in a pseudo-terminal, waits for the first query's plan, and quits."""
    if sys.platform == "win32":
        print("SKIPPED the explorer: Python has no pseudo-terminal on Windows")
        return
    import termios

    print("dslens", flush=True)
    keyboard, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (36, 120))
    explorer = subprocess.Popen([program], stdin=terminal, stdout=terminal, stderr=terminal, start_new_session=True)
    os.close(terminal)

    screen = b""
    while b"zig-zag" not in screen:
        if not select.select([keyboard], [], [], PATIENCE_SECONDS)[0]:
            explorer.kill()
            sys.exit(f"the explorer never showed a plan:\n{screen!r}")
        screen += os.read(keyboard, 65536)

    os.write(keyboard, b"q")
    # The explorer cannot exit while its last frame waits to be read.
    try:
        while os.read(keyboard, 65536):
            pass
    except OSError:
        # Linux reports a closed terminal as an error.
        pass
    if explorer.wait(PATIENCE_SECONDS) != 0:
        sys.exit(f"the explorer exited with {explorer.returncode}")


def main() -> None:
    found = shutil.which(sys.argv[1])
    if found is None:
        sys.exit(f"{sys.argv[1]} is not installed")
    program = str(Path(found).absolute())

    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["DSLENS_STATE_DIR"] = folder
        # Nothing else is on the path, so the program cannot lean on Rust or on any other tool.
        os.environ["PATH"] = str(Path(program).parent)

        explore(program)
        run(program, "samples", "--application", "helpdesk", prints="views.py")
        run(program, "check", "helpdesk", status=1, prints="missing-index")
        run(program, "check", "helpdesk", "--fix", prints="7 ok")
        Path("page.gql").write_text(PAGE)
        run(program, "samples", "--db", "shop.redb", prints="Book")
        run(program, "design", "--db", "shop.redb", "page.gql", "--out", "design", prints="searches.py")
        pull = [program, "pull", "--db", "pulled.redb", "--kind", "Person"]
        run(program, "serve", "--db", "shop.redb", "--", *pull, prints="400 entities")
        # Windows cannot delete the folder that a process is in.
        os.chdir(Path(folder).parent)


if __name__ == "__main__":
    main()
