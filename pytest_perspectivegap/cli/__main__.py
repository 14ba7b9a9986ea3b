"""`python -m pytest_perspectivegap.cli`."""

import sys

from . import main

sys.exit(main())
