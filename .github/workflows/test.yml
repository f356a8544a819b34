# This workflow has not been run yet.
name: test
on: [push, pull_request]
jobs:
  ros:
    runs-on: ubuntu-latest
    container: ros:${{ matrix.release }}
    strategy:
      fail-fast: false
      matrix:
        release: [humble, jazzy, kilted, lyrical]
    steps:
      - uses: actions/checkout@v6
      - name: Install system packages
        run: >
          apt-get update && apt-get install -y python3-venv libgl1 libglib2.0-0 libegl1 libgles2
          ros-${{ matrix.release }}-cv-bridge
      - name: Test
        shell: bash
        run: source /opt/ros/${{ matrix.release }}/setup.bash && ./dev test
  wheels:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        # The default of .python-version, and the oldest that a ROS distribution fixes.
        python: ["3.14", "3.10"]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install system packages
        run: sudo apt-get update && sudo apt-get install -y libgl1 libglib2.0-0 libegl1 libgles2
      - name: Test
        run: ./dev test
        env:
          PYTHON: python${{ matrix.python }}
