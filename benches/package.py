"""Installs a wheel with pip and with uv, then measures it and runs the README's commands on nothing else."""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import inputs
from timing import ROOT, table_head, table_row

# The README's examples that need a server or a launcher.
UNAVAILABLE = ("://", "mpirun")


def seconds(*command: str | Path, cwd: Path, environment: dict[str, str] | None = None) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=cwd, env=environment, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return time.perf_counter() - start


def write_examples_inputs(room: Path, programs: Path) -> None:
    """150 years of days, under every name that the README uses."""
    for index in range(5):
        path = room / f"{index}.nc"
        inputs.write(path, {"time": 30 * 365, "lat": 9, "lon": 18}, {inputs.MAPS: 2}, index=index)
        seconds(programs / "ncrename", "-v", "v0,tas", "-v", "v1,tasmax", path, cwd=room)
        seconds(programs / "ncatted", "-a", "units,^tas,c,c,K", path, cwd=room)
        for stem in ["tas", "tasmax", "daily"]:
            (room / f"{stem}_{index}.nc").symlink_to(path)
    for name in ["tas.nc", "model.nc"]:
        (room / name).symlink_to(room / "0.nc")
    inputs.WRITERS["small.nc"](room / "obs.nc")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=lambda text: Path(text).resolve())
    args, _ = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as name:
        room = Path(name)
        programs = room / "env/bin"
        seconds(sys.executable, "-m", "venv", "env", cwd=room)
        table_head(["The wheel", ""])
        table_row(["Size, MB", f"{args.wheel.stat().st_size / 1e6:.1f}"])
        table_row(["pip install, s", f"{seconds(programs / 'pip', 'install', '--no-index', args.wheel, cwd=room):.1f}"])
        places = {f"UV_{place}_DIR": str(room / "uv" / place) for place in ["TOOL", "TOOL_BIN", "CACHE"]}
        uv = [ROOT / ".tools/python/bin/uv", "tool", "install", "--python", sys.executable, args.wheel]
        table_row(["uv tool install, s", f"{seconds(*uv, cwd=room, environment=places):.1f}"])
        installed = [*programs.glob("nc*"), *room.glob("env/lib/ncops/**/*"), *room.glob("env/share/**/*")]
        table_row(["Installed, MB", f"{sum(path.stat().st_size for path in installed if path.is_file()) / 1e6:.1f}"])

        write_examples_inputs(room, programs)
        for command in ["ncks --version", "ncks -m obs.nc", "ncwa -O -w gw -a lat,lon obs.nc small.nc"]:
            program, *words = command.split()
            runs = [seconds(programs / program, *words, cwd=room) for _ in range(200)]
            table_row([f"`{command}`, ms", f"{1e3 * statistics.median(runs):.1f}"])
        examples = re.findall(r"^    (nc\w+ .*\.nc)$", (ROOT / "README.md").read_text(), re.MULTILINE)
        examples = [line for line in examples if not any(word in line for word in UNAVAILABLE)]
        before = set(room.iterdir())
        for path in [programs, room / "uv/TOOL_BIN"]:
            for output in set(room.iterdir()) - before:
                output.unlink()
            for line in examples:
                seconds("/bin/sh", "-c", line, cwd=room, environment={"PATH": str(path)})
        table_row(["Examples of the README that ran", len(examples)])


if __name__ == "__main__":
    main()
