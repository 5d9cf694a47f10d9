"""The largest input that we accept. Each limit is far above real use; see docs/limits.md."""

MAX_SPLATS = 200_000_000
MAX_UNPACKED_BYTES = 64 << 30
MAX_IMAGE_SIDE = 65_535
MAX_IMAGE_PIXELS = 2_000_000_000
MAX_FRAMES = 1_000_000
MAX_SAMPLES = 4096

# Scene files. Packed data may grow by a ratio beyond a free allowance; trained scenes stay under 10 to 1.
MAX_HEADER_BYTES = 1 << 20  # of a PLY
MAX_JSON_BYTES = 16 << 20  # a meta.json, lod-meta.json or stage, or the header of a .splatv
MAX_GLTF_BYTES = 1 << 30  # of JSON, which may embed its buffers
MAX_CONFIG_BYTES = 64 << 10  # a cfg_args or cfg.yml
MAX_PARTS = 20_000  # a streamed SOG's chunks, a .ksplat's sections, a glTF's primitives, a stage's scenes
MAX_UNPACK_RATIO = 200
FREE_UNPACKED_BYTES = 64 << 20
FREE_SPLATS = 1_000_000  # beyond these, a packed file needs a byte for each splat
