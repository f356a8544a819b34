"""Prints the label and confidence of each message on `gesture`."""

import contextlib

import rclpy
from rclpy.executors import ExternalShutdownException

from gesture_ros.msg import GestureStamped


def print_gesture(gesture: GestureStamped) -> None:
    print(f"{gesture.label} {gesture.confidence:.2f}", flush=True)


rclpy.init()
node = rclpy.create_node("gesture_subscriber")
node.create_subscription(GestureStamped, "gesture", print_gesture, 10)
with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node)
