"""Small video files for tests. A frame's brightness tells its number."""

from fractions import Fraction

import av
import numpy as np

BRIGHTER = 4


def ramp(count, height=48, width=64, tint=(1, 1, 1)):
    levels = BRIGHTER * np.arange(count)[:, None, None, None] * np.array(tint)
    return np.broadcast_to(levels, (count, height, width, 3)).astype(np.uint8)


def numbers_shown(frames):
    height, width = frames.shape[1:3]
    middle = frames[:, height // 2, width // 2].reshape(len(frames), -1)[:, 0]
    return np.round(middle / BRIGHTER).astype(int).tolist()


def write_video(
    path, frames, *, rate=25, codec="ffv1", rotation=0, mirror=False, milliseconds=None, **options
):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options) as file:
        stream = file.add_stream(codec, rate=rate)
        stream.codec_context.height, stream.codec_context.width = frames.shape[1:3]
        stream.codec_context.pix_fmt = "bgr0" if codec == "ffv1" else "yuv420p"
        if rotation or mirror:
            stream.set_display_rotation(rotation, hflip=mirror)
        if milliseconds:
            stream.codec_context.time_base = Fraction(1, 1000)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            if milliseconds:
                frame.pts, frame.time_base = milliseconds[number], Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path
