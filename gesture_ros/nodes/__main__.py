import sys

from gesture_ros.nodes.main import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
