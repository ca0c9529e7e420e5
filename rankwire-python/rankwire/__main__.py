"""The ``rankwire`` command, on the package's own Java runtime."""

import os
import sys
from pathlib import Path


def main() -> None:
    home = Path(__file__).resolve().parent / "_java"
    os.environ["JAVA_HOME"] = str(home / "runtime")
    os.execvp("bash", ["bash", str(home / "bin/rankwire"), *sys.argv[1:]])


if __name__ == "__main__":
    main()
