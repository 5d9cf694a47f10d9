"""Run `splatrender view`, and work its page in headless Chromium."""

import base64
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from io import BytesIO

import numpy as np
from PIL import Image

CHROMIUM = shutil.which(os.environ.get("CHROMIUM", "chromium"))


@contextmanager
def serving(*arguments, cwd=None):
    """The printed address."""
    command = [sys.executable, "-m", "splatrender", "view", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=cwd) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


@contextmanager
def browsing(address, width=1440, height=860):
    """The page, once it shows a picture. Any error in its scripts fails the block."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]
        )
        permissions = ["clipboard-read", "clipboard-write"]
        tab = browser.new_page(viewport={"width": width, "height": height}, permissions=permissions)
        tab.set_default_timeout(60_000)
        errors = []
        tab.on("pageerror", errors.append)
        try:
            tab.goto(address)
            page = Page(tab)
            page.settle()
            yield page
        finally:
            assert not errors, errors


class Page:
    def __init__(self, tab):
        self.tab = tab

    def settle(self):
        """Wait for the final picture, and ask for it if it is too slow to come by itself."""
        picture = "body:not([aria-busy=true]) #picture"
        self.tab.wait_for_selector(f"{picture}:not([data-quality=draft])")
        self.tab.eval_on_selector("#finish", "button => button.hidden || button.click()")
        self.tab.wait_for_selector(f"{picture}[data-quality=final]")

    def picture(self):
        """The pixels of the final picture."""
        self.settle()
        encoded = self.tab.eval_on_selector("#picture", "canvas => canvas.toDataURL()").partition(",")[2]
        return np.asarray(Image.open(BytesIO(base64.b64decode(encoded))))[:, :, :3]

    def point(self, selector, x=0.5, y=0.5):
        box = self.tab.locator(selector).bounding_box()
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    def drag(self, selector, across, down, button="left"):
        x, y = self.point(selector)
        self.tab.mouse.move(x, y)
        self.tab.mouse.down(button=button)
        self.tab.mouse.move(x + across, y + down, steps=4)
        self.tab.mouse.up(button=button)

    def walk(self, key, milliseconds):
        self.tab.keyboard.press(key, delay=milliseconds)

    def press(self, *keys):
        """Each shortcut, waiting for the edit that it makes."""
        for key in keys:
            self.tab.keyboard.press(key)
            self.tab.wait_for_selector("body:not([aria-busy=true])")

    def scrub(self, fraction):
        """Click the timeline's ruler, and tell which frame of the film then shows."""
        self.tab.mouse.click(*self.point("#timeline", fraction, 0.1))
        return int(re.search(r"Frame (\d+)", self.tab.text_content("#clock"))[1])

    def copied(self, button):
        self.tab.click(button)
        return self.tab.evaluate("navigator.clipboard.readText()")
