import sys

from dcod_app.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
