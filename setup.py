"""Serves `pip install`, which gives the library and the CLI without ROS. colcon uses CMake."""

from setuptools import find_packages, setup

setup(
    packages=find_packages(include=["gesture_ros", "gesture_ros.*"]),
    package_data={
        "": ["*.html"],
        "gesture_ros": [
            "config/*.*",
            "config/*/*.yaml",
            "definitions/*.msg",
            "pretrained/*/*",
        ],
    },
    include_package_data=False,
)
