"""zlib's interface, from ISA-L, which is several times faster. Windows on ARM has no wheel of it."""

try:
    from isal import isal_zlib as zlib
except ImportError:
    import zlib  # type: ignore[no-redef]

__all__ = ["zlib"]
