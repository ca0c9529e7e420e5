"""The ``rankwire`` command, on the package's own Java runtime."""

import os
import sys
from pathlib import Path


def main() -> None:
    os.execvp("bash", ["bash", str(Path(__file__).with_name("_java") / "bin/rankwire"), *sys.argv[1:]])


if __name__ == "__main__":
    main()
