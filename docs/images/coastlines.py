"""Writes src/plot/coastlines.bin from Natural Earth's 1:50m land polygons, which are in the public domain.

Usage: python docs/images/coastlines.py .tools/peers/share/magics/50m/ne_50m_land.shp

The output is pairs of little-endian 16-bit integers: longitude and latitude in hundredths of a degree.
A pair of -32768 ends each line.
"""

import struct
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Line = NDArray[np.float64]

# In degrees: about a kilometre, which is finer than the source is accurate.
TOLERANCE = 0.01
# In square degrees. Smaller lakes would only speckle the land.
MIN_LAKE_AREA = 1.5
END = [-32768, -32768]


def rings(shapefile: bytes) -> Iterator[Line]:
    """The rings of each polygon record."""
    at = 100
    while at < len(shapefile):
        (words,) = struct.unpack_from(">i", shapefile, at + 4)
        parts, count = struct.unpack_from("<ii", shapefile, at + 44)
        starts = np.frombuffer(shapefile, "<i4", parts, at + 52)
        points = np.frombuffer(shapefile, "<f8", 2 * count, at + 52 + 4 * parts)
        yield from np.split(points.reshape(-1, 2), starts[1:])
        at += 8 + 2 * words


def is_small_lake(ring: Line) -> bool:
    """A hole in the land runs anticlockwise, so its signed area is positive."""
    x, y = ring.T
    return bool(0 < (x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2 < MIN_LAKE_AREA)


def shores(ring: Line) -> list[Line]:
    """The ring without the sides that only close it along the date line or the South Pole."""
    on_date_line, on_pole = np.abs(ring[:, 0]) > 179.99, ring[:, 1] < -89.9
    false_sides = (on_date_line[:-1] & on_date_line[1:]) | on_pole[:-1] | on_pole[1:]
    return [line for line in np.split(ring, np.flatnonzero(false_sides) + 1) if len(line) > 1]


def simplified(line: Line) -> Line:
    """Douglas and Peucker's method."""
    offsets, chord = line - line[0], line[-1] - line[0]
    along = np.clip(offsets @ chord / max(chord @ chord, 1e-18), 0, 1)
    distances = np.linalg.norm(offsets - np.outer(along, chord), axis=1)
    farthest = int(distances.argmax())
    if distances[farthest] <= TOLERANCE:
        return line[[0, -1]]
    return np.vstack([simplified(line[: farthest + 1])[:-1], simplified(line[farthest:])])


def main() -> None:
    kept = [ring for ring in rings(Path(sys.argv[1]).read_bytes()) if not is_small_lake(ring)]
    lines = [simplified(shore) for ring in kept for shore in shores(ring)]
    pairs = np.vstack([np.vstack([np.round(100 * line), END]) for line in lines])
    (Path(__file__).parents[2] / "src/plot/coastlines.bin").write_bytes(pairs.astype("<i2").tobytes())


if __name__ == "__main__":
    main()
