"""The largest input that we accept. Each limit is far above real use; see docs/limits.md."""

MAX_SPLATS = 200_000_000
MAX_UNPACKED_BYTES = 64 << 30
MAX_IMAGE_SIDE = 65_535
MAX_IMAGE_PIXELS = 2_000_000_000
MAX_FRAMES = 1_000_000
MAX_SAMPLES = 4096
