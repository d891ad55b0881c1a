"""`python -m sparsekit` is the `sparsekit` command."""

import sys

from sparsekit.cli._main import main

sys.exit(main())
