# The second part of gesture-ros demo. With camera:=demo, it also selects that part's script.
wake_gesture: ok
stop_gesture: palm
max_seconds: 10.0
commands:
  thumb_up: {publish: cmd_vel, type: geometry_msgs/msg/Twist, message: {linear: {x: 0.15}}, seconds: 10}
values:
  - publish: volume
    type: std_msgs/msg/Int32
    fields: {data: {value: dial, gain: 4, dead_band: 1.2, min: 0, start: 20, max: 100, whole: true}}
