"""Decodes topics with an inter-frame codec, such as H.264, in packet order."""

from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any

from gesture_ros.imaging.decoding import MAX_PIXELS, get_video_codec

_FFMPEG_TYPE, _FOXGLOVE_TYPE = (
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
    "foxglove_msgs/msg/CompressedVideo",
)
VIDEO_MESSAGE_DEFINITIONS = {
    _FFMPEG_TYPE: (
        "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\n"
        "uint8 flags\nbool is_bigendian\nuint8[] data"
    ),
    _FOXGLOVE_TYPE: (
        "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format"
    ),
}
# The maximum number of packets by which a decoder delays a frame.
_MAX_DELAY_PACKETS = 64

BagEntry = tuple[str, int, Any]


def decode_video_entries(entries: Iterable[BagEntry]) -> Iterator[BagEntry]:
    """Yield `entries`, with video packets replaced by raw images."""
    decoders: dict[str, _VideoTopicDecoder] = {}
    for topic, log_time, stored_message in entries:
        message = _convert_to_compressed_image(stored_message)
        if codec := get_video_codec(getattr(message, "format", "")):
            decoders[topic] = decoders.get(topic) or _VideoTopicDecoder(topic, codec)
            yield from decoders[topic].decode_message(log_time, message)
        else:
            yield topic, log_time, message
    for decoder in decoders.values():
        yield from decoder.flush_frames()


def _convert_to_compressed_image(message: Any) -> Any:
    if message.__msgtype__ == _FFMPEG_TYPE:
        return SimpleNamespace(header=message.header, format=message.encoding, data=message.data)
    if message.__msgtype__ == _FOXGLOVE_TYPE:
        header = SimpleNamespace(stamp=message.timestamp, frame_id=message.frame_id)
        return SimpleNamespace(header=header, format=message.format, data=message.data)
    return message


class _VideoTopicDecoder:
    def __init__(self, topic: str, codec: str) -> None:
        # The import is slow, and most bags do not need it.
        import av

        self._av, self._topic = av, topic
        self._decoder: Any = av.CodecContext.create("libdav1d" if codec == "av1" else codec, "r")
        self._decoder.options = {"max_pixels": str(MAX_PIXELS)}
        self._pending_messages: dict[int, tuple[int, Any]] = {}
        self._packet_count = self._frame_count = 0

    def decode_message(self, log_time: int, message: Any) -> Iterator[BagEntry]:
        # An empty packet would end the stream.
        if len(message.data):
            packet = self._av.Packet(message.data.tobytes())
            packet.pts = self._packet_count = self._packet_count + 1
            self._pending_messages[self._packet_count] = log_time, message
            self._pending_messages.pop(self._packet_count - _MAX_DELAY_PACKETS, None)
            yield from self._decode_packet(packet)

    def flush_frames(self) -> Iterator[BagEntry]:
        yield from self._decode_packet(None)
        if not self._frame_count and self._pending_messages:
            # The undecoded packet causes an error downstream that names the codec.
            yield self._topic, *self._pending_messages[self._packet_count]

    def _decode_packet(self, packet: Any) -> Iterator[BagEntry]:
        try:
            frames = self._decoder.decode(packet)
        except self._av.FFmpegError:
            # Packets before the first key frame cannot be decoded.
            return
        for frame in (frame for frame in frames if frame.pts in self._pending_messages):
            log_time, message = self._pending_messages.pop(frame.pts)
            self._frame_count += 1
            image = SimpleNamespace(
                header=message.header,
                encoding="rgb8",
                is_bigendian=0,
                width=frame.width,
                height=frame.height,
                step=3 * frame.width,
                data=frame.to_ndarray(format="rgb24").tobytes(),
            )
            yield self._topic, log_time, image
