# String commands and a volume for a media player and a phone. Use it with commands:=infotainment.
# Publish "call" on commands/mode while the phone rings, and "media" afterwards.
values:
  # One revolution of the dial is a quarter of the range.
  - publish: media/volume
    # The player reports its own level here, and the dial continues from it.
    feedback: media/volume_state
    type: std_msgs/msg/Float32
    fields: {data: {value: dial, gain: 0.04, dead_band: 0.2, min: 0, start: 0.5, max: 1}}
modes:
  media:
    commands:
      two_fingers_left: {publish: media/command, type: std_msgs/msg/String, message: {data: previous}}
      two_fingers_right: {publish: media/command, type: std_msgs/msg/String, message: {data: next}}
      pull_in: {publish: media/command, type: std_msgs/msg/String, message: {data: louder}}
      push_forward: {publish: media/command, type: std_msgs/msg/String, message: {data: quieter}}
      click: {publish: media/command, type: std_msgs/msg/String, message: {data: play_pause}}
      close_twice: {publish: media/command, type: std_msgs/msg/String, message: {data: mute}}
  call:
    commands:
      click: {publish: phone/command, type: std_msgs/msg/String, message: {data: accept}}
      thumb_up: {publish: phone/command, type: std_msgs/msg/String, message: {data: accept}}
      swipe_left: {publish: phone/command, type: std_msgs/msg/String, message: {data: reject}}
      swipe_right: {publish: phone/command, type: std_msgs/msg/String, message: {data: reject}}
