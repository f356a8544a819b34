import sys

from gesture_ros.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
