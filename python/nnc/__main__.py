"""The `nnc` command."""

import os
import sys

from ._compiler import EXECUTABLE


def main() -> None:
    os.execv(EXECUTABLE, [str(EXECUTABLE), *sys.argv[1:]])


if __name__ == "__main__":
    main()
