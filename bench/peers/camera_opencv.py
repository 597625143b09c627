"""OpenCV's side of programs/camera.cc, with the same arguments. Every buffer is made beforehand."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

ROWS, COLUMNS = 1080, 1920
LETTERBOX, CROP = 1, 2
# By weft's constant. Where it can, OpenCV resizes first and converts the smaller image.
YUV_CONVERSIONS = {5: cv2.COLOR_YUV2RGB_YUYV, 6: cv2.COLOR_YUV2RGB_NV12, 8: cv2.COLOR_YUV2RGB_I420}
BGRA, YUYV = 4, 5


def pipeline(
    format: int, fit: int, frame: NDArray[Any], result: NDArray[Any]
) -> Callable[[], None]:
    side = result.shape[1]
    is_planar = format > YUYV
    frame = frame.reshape(-1, COLUMNS) if is_planar else frame.reshape(ROWS, COLUMNS, -1)
    rgb = np.empty((ROWS, COLUMNS, 3), np.uint8) if format in YUV_CONVERSIONS else frame
    left = (COLUMNS - ROWS) // 2 if fit == CROP else 0
    rows = round(side * ROWS / COLUMNS) if fit == LETTERBOX else side
    small = np.empty((rows, side, rgb.shape[-1]), np.uint8)
    planes = [np.empty((rows, side), np.uint8) for _ in range(rgb.shape[-1])]
    colours = planes[2::-1] if format == BGRA else planes
    top = (side - rows) // 2

    def run() -> None:
        if format in YUV_CONVERSIONS:
            cv2.cvtColor(frame, YUV_CONVERSIONS[format], rgb)
        cv2.resize(rgb[:, left : COLUMNS - left], (side, rows), small)
        cv2.split(small, planes)
        for plane, target in zip(colours, result, strict=True):
            target[:top] = target[top + rows :] = 114 / 255
            cv2.addWeighted(plane, 1 / 255, plane, 0, 0, target[top : top + rows], cv2.CV_32F)

    return run


def main() -> None:
    format, fit, side, threads = map(int, sys.argv[1:5])
    cv2.setNumThreads(threads)
    result = np.empty((3, side, side), np.float32)
    run = pipeline(format, fit, np.fromfile(sys.argv[6], np.uint8), result)
    times: list[float] = []
    deadline = time.perf_counter() + float(sys.argv[5])
    while (start := time.perf_counter()) < deadline:
        run()
        times.append(time.perf_counter() - start)
    result.tofile(sys.argv[7])
    print(json.dumps({"median_ms": 1000 * statistics.median(times), "version": cv2.__version__}))


if __name__ == "__main__":
    main()
