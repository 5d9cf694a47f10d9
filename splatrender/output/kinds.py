"""What each file format and codec can hold."""

CODECS = ("h264", "h265", "vp9", "av1", "prores")
PRESETS = ("ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow")
