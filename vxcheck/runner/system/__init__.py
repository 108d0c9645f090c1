"""What the runner needs of the operating system. The two modules here have the same interface."""

import sys

if sys.platform == "win32":
    from vxcheck.runner.system.windows import *  # noqa: F403
else:
    from vxcheck.runner.system.posix import *  # noqa: F403
