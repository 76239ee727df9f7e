"""The demo's server under 1, 8 and 80 clients that each send a clip at 30 frames a second.

The clients run on the same machine, and send at their camera's pace whether or not they are
answered. So a round trip includes all the time that a frame waits.
"""

import argparse
import asyncio
import re
import subprocess
import sys
import time
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import aiohttp
import cv2
import numpy as np
import psutil

from sdk import Video
from web_demo.protocol import FRAME_HEADER

FRAME_SIZE, FRAME_RATE, JPEG_QUALITY = (640, 480), 30, 88
MOST_FRAMES, WARM_UP_SECONDS = 900, 1


@dataclass
class Client:
    round_trips: list[float] = field(default_factory=list)
    frames_with_a_face: int = 0
    refused: bool = False

    async def run(self, url: str, frames: list[bytes], phase: float, seconds: float) -> None:
        async with aiohttp.ClientSession() as web, web.ws_connect(f"{url}api/stream") as stream:
            self.refused = (await stream.receive_json())["type"] != "hello"
            if self.refused:
                return
            sent_at: list[float] = []
            reading = asyncio.create_task(self._read(stream, sent_at))
            start = time.perf_counter() + phase / FRAME_RATE
            for number in range(round((WARM_UP_SECONDS + seconds) * FRAME_RATE)):
                await asyncio.sleep(start + number / FRAME_RATE - time.perf_counter())
                sent_at.append(start + number / FRAME_RATE)
                image = frames[(number + int(phase * len(frames))) % len(frames)]
                await stream.send_bytes(FRAME_HEADER.pack(number, number / FRAME_RATE) + image)
            await asyncio.sleep(0.5)
            reading.cancel()

    async def _read(self, stream: aiohttp.ClientWebSocketResponse, sent_at: list[float]) -> None:
        async for message in stream:
            result = message.json()
            if result["sequence"] >= WARM_UP_SECONDS * FRAME_RATE:
                self.round_trips.append(time.perf_counter() - sent_at[result["sequence"]])
                self.frames_with_a_face += bool(result["faces"])


async def measure(
    url: str, server: psutil.Process, frames: list[bytes], count: int, seconds: float
) -> None:
    clients, health, memory = [Client() for _ in range(count)], [], []
    running = asyncio.gather(
        *(each.run(url, frames, at / count, seconds) for at, each in enumerate(clients))
    )
    while not running.done():
        start = time.perf_counter()
        async with aiohttp.request("GET", f"{url}health", raise_for_status=True):
            health.append(time.perf_counter() - start)
        memory.append(server.memory_info().rss / 1e6)
        await asyncio.sleep(0.2)
    await running
    served = [each for each in clients if not each.refused]
    rates = [len(each.round_trips) / seconds for each in served]
    trips = np.concatenate([each.round_trips for each in served]) * 1000
    print(
        f"{count} clients, {count - len(served)} refused: "
        f"{min(rates):.1f} to {max(rates):.1f} frames/s each, "
        f"a face in {sum(each.frames_with_a_face for each in served) / len(trips):.1%}; "
        f"round trip median {np.median(trips):.1f} ms, 95% {np.percentile(trips, 95):.1f} ms; "
        f"health route 95% {np.percentile(health, 95) * 1000:.0f} ms; "
        f"memory {memory[len(memory) // 2]:.0f} MB halfway, peak {max(memory):.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="a 4:3 clip of one person")
    parser.add_argument("--device", choices=["auto", "cpu", "gpu"], default="cpu")
    parser.add_argument("--clients", type=int, nargs="+", default=[1, 8, 80])
    parser.add_argument("--seconds", type=float, default=20)
    options = parser.parse_args()

    quality = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
    with Video(options.video) as video:
        pictures = (cv2.resize(pixels, FRAME_SIZE) for pixels, _ in islice(video, MOST_FRAMES))
        frames = [cv2.imencode(".jpg", each, quality)[1].tobytes() for each in pictures]
    command = [sys.executable, "-m", "sdk", "demo", "--port", "0", "--device", options.device]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            for line in server.stdout or ():
                print(line, end="")
                if found := re.match(r"Open (\S+)", line):
                    process = psutil.Process(server.pid)
                    for count in options.clients:
                        asyncio.run(measure(found[1], process, frames, count, options.seconds))
                    return
            sys.exit("the demo did not start")
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
