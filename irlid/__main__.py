"""`python -m irlid` is the command `irlid`."""

import sys

from irlid.cli import main

if __name__ == "__main__":
    sys.exit(main())
