"""What the bundle's executables run."""

import os
import sys

from dcod_app.cli.main import main

if sys.platform == "linux":
    # The file manager and the browser that dcod opens must load the system's libraries, not the bundle's.
    del os.environ["LD_LIBRARY_PATH"]
    if original := os.environ.get("LD_LIBRARY_PATH_ORIG"):
        os.environ["LD_LIBRARY_PATH"] = original

sys.exit(main())
