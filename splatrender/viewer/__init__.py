"""`splatrender view`: a local page on which to find a shot. The server draws every picture that it shows."""
