"""Frames a second that `splatrender view` sends to a client that orbits the camera.

python tests/benchmarks/view.py SCENE [OPTIONS OF VIEW]
"""

import asyncio
import json
import statistics
import sys
import time
from pathlib import Path

import aiohttp
import numpy as np

from splatrender.model.pose import turn, unit

sys.path.append(str(Path(__file__).parents[1] / "viewer"))
from browsing import serving

SECONDS = 3
WARM_UP = 3
PICTURES = [("draft", 270), ("draft", 720), ("draft", 1080), ("final", None)]


async def measure(address):
    origin, token = address.split("/#")
    async with aiohttp.ClientSession() as session:
        socket = await session.ws_connect(f"{origin}/socket?token={token}", origin=origin, max_msg_size=0)

        async def ask(name, **fields):
            await socket.send_json([name, fields])
            reply, _, picture = (await socket.receive_bytes()).partition(b"\n")
            return json.loads(reply), picture

        info, _ = await ask("start")
        home = info["home"]
        print(f"{info['scene']}: {info['splats']:,} splats on {info['device']}")
        print("picture     frames/s  ms to draw  kB a frame")
        for quality, height in PICTURES:
            intervals, drawing, sizes = [], [], []
            while sum(intervals[WARM_UP:]) < SECONDS:
                spin = turn(unit(np.array(home["up"])), len(intervals) / 50)
                eye = home["target"] + spin @ np.subtract(home["eye"], home["target"])
                began = time.perf_counter()
                reply, picture = await ask(
                    "draw", camera=home | {"eye": list(eye)}, quality=quality, height=height
                )
                intervals.append(time.perf_counter() - began)
                drawing.append(reply["drawing"])
                sizes.append(len(picture) / 1000)
            rate, draw, size = (
                1 / statistics.mean(intervals[WARM_UP:]),
                *map(statistics.median, (drawing, sizes)),
            )
            print(f"{quality} {height or '':<5} {rate:8.1f} {draw:11.1f} {size:11.0f}")


if __name__ == "__main__":
    with serving(*sys.argv[1:]) as address:
        asyncio.run(measure(address))
