cmake_minimum_required(VERSION 3.20)
project(gesture_subscriber)

find_package(rclcpp REQUIRED)
find_package(gesture_ros REQUIRED)

add_executable(subscriber subscriber.cpp)
target_link_libraries(subscriber rclcpp::rclcpp ${gesture_ros_TARGETS})
