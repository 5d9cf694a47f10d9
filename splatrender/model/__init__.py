"""Plain values that check themselves: scenes, cameras, shots and frames."""
