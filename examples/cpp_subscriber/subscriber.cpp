#include <gesture_ros/msg/gesture_stamped.hpp>
#include <rclcpp/rclcpp.hpp>

int main(int argc, char ** argv)
{
  rclcpp::init(argc, argv);
  auto node = rclcpp::Node::make_shared("gesture_subscriber");
  auto subscription = node->create_subscription<gesture_ros::msg::GestureStamped>(
    "gesture", 10, [&node](const gesture_ros::msg::GestureStamped & gesture) {
      RCLCPP_INFO(node->get_logger(), "%s %.2f", gesture.label.c_str(), gesture.confidence);
    });
  rclcpp::spin(node);
  rclcpp::shutdown();
}
