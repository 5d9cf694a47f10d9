"""Open a shot around the bundled scene in `splatrender view`, and save a picture of the page."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

DOCS = Path(__file__).resolve().parent
EYES = {0: (-1.7, 0, -1.2), 2: (1.6, 0.3, -1.3), 4.5: (3, -1.1, 1), 7: (-2.8, -1.5, 1.2)}  # by second
KEYS = [{"at": at, "eye": eye, "target": (0, -0.3, 0)} for at, eye in EYES.items()]

if __name__ == "__main__":
    sys.path.append(str(DOCS.parent / "tests" / "viewer"))
    from browsing import browsing, serving

    with TemporaryDirectory() as folder:
        shot = {"splatrender": "shot", "version": 1, "seconds": 10, "loop": True, "keys": KEYS}
        Path(folder, "shot.json").write_text(json.dumps(shot))
        with serving("demo", "--shot", "shot.json", cwd=folder) as address, browsing(address) as page:
            page.tab.click("#keys > :nth-child(3)")
            page.press("h")
            page.settle()
            page.tab.screenshot(path=DOCS / "pictures" / "view.jpg", quality=88)
