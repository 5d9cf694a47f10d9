"""Set a few keys in `splatrender view`, and save a picture of the page."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

DOCS = Path(__file__).resolve().parent
sys.path.append(str(DOCS.parent / "tests" / "viewer"))

if __name__ == "__main__":
    from browsing import browsing, serving

    with (
        TemporaryDirectory() as folder,
        serving("demo", "--shot", "shot.json", cwd=folder) as address,
        browsing(address) as page,
    ):
        page.tab.mouse.move(*page.point("#picture"))
        page.tab.mouse.wheel(0, -200)
        page.drag("#picture", 205, -35)
        for rise in (45, 20, -60):
            page.press("k")
            page.drag("#picture", 155, rise)
        page.press("k", "Control+s", "h")
        page.tab.mouse.wheel(0, 30)
        page.settle()
        page.tab.wait_for_selector("#message", state="hidden")
        page.tab.screenshot(path=DOCS / "pictures" / "view.jpg", quality=88)
