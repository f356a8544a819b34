# The presets of camera:=, with each driver's default topics and the command that starts it.
realsense:
  driver: ros2 launch realsense2_camera rs_launch.py
  color_topic: /camera/camera/color/image_raw
  depth_topic: /camera/camera/depth/image_rect_raw
  infrared_topic: /camera/camera/infra1/image_rect_raw
realsense_d405:
  driver: ros2 launch realsense2_camera rs_launch.py
  color_topic: /camera/camera/color/image_rect_raw
  depth_topic: /camera/camera/depth/image_rect_raw
  infrared_topic: /camera/camera/infra1/image_rect_raw
zed:
  driver: ros2 launch zed_wrapper zed_camera.launch.py camera_model:=zed2i
  color_topic: /zed/zed_node/rgb/color/rect/image
  depth_topic: /zed/zed_node/depth/depth_registered
# For zed_wrapper versions up to 5.0.
zed_legacy:
  driver: ros2 launch zed_wrapper zed_camera.launch.py camera_model:=zed2i
  color_topic: /zed/zed_node/rgb/image_rect_color
  depth_topic: /zed/zed_node/depth/depth_registered
oak:
  driver: ros2 launch depthai_ros_driver camera.launch.py
  color_topic: /oak/rgb/image_raw
  depth_topic: /oak/stereo/image_raw
oak_v3:
  driver: ros2 launch depthai_ros_driver_v3 driver.launch.py
  color_topic: /oak/rgb/image_raw
  depth_topic: /oak/stereo/image_raw
orbbec:
  driver: ros2 launch orbbec_camera gemini_330_series.launch.py
  color_topic: /camera/color/image_raw
  depth_topic: /camera/depth/image_raw
azure_kinect:
  # The driver's default of 5 Hz undersamples a swipe.
  driver: ros2 launch azure_kinect_ros_driver driver.launch.py fps:=30
  color_topic: /rgb/image_raw
  depth_topic: /depth/image_raw
  infrared_topic: /ir/image_raw
usb_cam:
  driver: ros2 run usb_cam usb_cam_node_exe
  color_topic: /image_raw
