cmake_minimum_required(VERSION 3.20)
project(gesture_ros)

option(GESTURE_ROS_MESSAGES_ONLY "Build only the messages, for a controller's machine" OFF)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB messages RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages}
  DEPENDENCIES builtin_interfaces geometry_msgs sensor_msgs std_msgs)
ament_export_dependencies(rosidl_default_runtime)

# CMake refuses to export an include folder inside the source tree, such as NumPy's in .venv.
set(bindings ${PROJECT_NAME}__rosidl_generator_py)
if(TARGET ${bindings})
  get_target_property(includes ${bindings} INTERFACE_INCLUDE_DIRECTORIES)
  if(includes)
    list(FILTER includes EXCLUDE REGEX "/site-packages/")
    set_target_properties(${bindings} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${includes}")
  endif()
endif()

if(NOT GESTURE_ROS_MESSAGES_ONLY)
  # colcon ignores virtual environments, so the executables name their interpreter themselves.
  if(EXISTS "${PROJECT_SOURCE_DIR}/.venv/bin/python")
    set(default_python "${PROJECT_SOURCE_DIR}/.venv/bin/python")
  else()
    set(default_python "${Python3_EXECUTABLE}")
  endif()
  set(GESTURE_ROS_PYTHON "" CACHE FILEPATH "The Python that has the pip dependencies")
  if(NOT GESTURE_ROS_PYTHON)
    set(GESTURE_ROS_PYTHON "${default_python}")
  endif()

  # ament_python_install_package would collide with the package that rosidl generates.
  ament_get_python_install_dir(python_dir)
  set(package_dir "${python_dir}/${PROJECT_NAME}")
  # config and definitions are symbolic links, whose targets are installed below.
  install(DIRECTORY gesture_ros/ DESTINATION "${package_dir}"
    PATTERN "config" EXCLUDE PATTERN "definitions" EXCLUDE
    PATTERN "__pycache__" EXCLUDE PATTERN "*.pyc" EXCLUDE)
  # rosidl installs an empty __init__.py, before ours up to Kilted and after it on Lyrical.
  # With ours in its place, the order does not matter.
  configure_file(gesture_ros/__init__.py rosidl_generator_py/${PROJECT_NAME}/__init__.py COPYONLY)
  install(DIRECTORY config DESTINATION "${package_dir}")
  install(DIRECTORY msg/ DESTINATION "${package_dir}/definitions")
  install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME}
    PATTERN "__pycache__" EXCLUDE)

  foreach(executable hand_locator normals skeleton classifier fusion hands overlay pipeline
      player commands planner gesture-ros)
    set(script "${PROJECT_BINARY_DIR}/executables/${executable}")
    configure_file(resource/executable.py.in "${script}" @ONLY FILE_PERMISSIONS
      OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
    install(PROGRAMS "${script}" DESTINATION lib/${PROJECT_NAME})
  endforeach()
  install(PROGRAMS "${PROJECT_BINARY_DIR}/executables/gesture-ros" DESTINATION bin)

  if(BUILD_TESTING)
    find_package(ament_cmake_pytest REQUIRED)
    ament_add_pytest_test(installed test/test_installed.py
      PYTHON_EXECUTABLE "${GESTURE_ROS_PYTHON}" TIMEOUT 300)
  endif()
endif()

ament_package()
