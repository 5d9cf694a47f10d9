"""One module for each stage of a frame, named as in `shaders/`."""
