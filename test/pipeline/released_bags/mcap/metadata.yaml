rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 4533333333
  files:
  - duration:
      nanoseconds: 4533333333
    message_count: 73
    path: mcap.mcap
    starting_time:
      nanoseconds_since_epoch: 0
  message_count: 73
  relative_file_paths:
  - mcap.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 0
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 1
    topic_metadata:
      name: /hand/crop
      offered_qos_profiles: ''
      serialization_format: cdr
      type: gesture_ros/msg/HandCrop
      type_description_hash: 
        RIHS01_e99b7efa47022c08873a87f0ead55b23e787e21b470b427fe143c33049b1d180
  - message_count: 1
    topic_metadata:
      name: /probabilities/depth
      offered_qos_profiles: ''
      serialization_format: cdr
      type: gesture_ros/msg/GestureProbabilities
      type_description_hash: 
        RIHS01_5361055c15ca85740f0d179c5883124417ee59b47449cd2fce40363c9d8b9d65
  - message_count: 1
    topic_metadata:
      name: /gesture
      offered_qos_profiles: ''
      serialization_format: cdr
      type: gesture_ros/msg/GestureStamped
      type_description_hash: 
        RIHS01_010eb790724c36db76d177c1885d786a598c362ca6364dfb0ee49e3ab2371a77
  - message_count: 1
    topic_metadata:
      name: /gesture/status
      offered_qos_profiles: ''
      serialization_format: cdr
      type: gesture_ros/msg/GestureStatus
      type_description_hash: 
        RIHS01_745b0c228ee7333940db4a9ef06bc8431e4d2fea56981de2759ad0d0a44a2c0c
  - message_count: 69
    topic_metadata:
      name: /hand/skeleton
      offered_qos_profiles: ''
      serialization_format: cdr
      type: gesture_ros/msg/HandSkeleton
      type_description_hash: 
        RIHS01_54f304b6fb83c6027a578c0b2d32986f9e58ce944733b176871347b28d1e9bac
  version: 8
