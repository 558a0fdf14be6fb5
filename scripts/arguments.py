"""Options that several commands share, and their parsers."""

import json
import re
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from sketchtrack.box import Box, finite_numbers

Force = Annotated[bool, typer.Option("--force", help="Replace outputs that exist.")]
Seed = Annotated[int, typer.Option("--seed", help="The same seed and frames give the same boxes.")]
TrackerName = Annotated[str, typer.Option("--tracker", metavar="NAME", help="default, fast, or another tracker.")]
TrackerOptions = Annotated[
    list[str] | None, typer.Option("--option", metavar="KEY=VALUE", help="A tracker's option. May be repeated.")
]
Boxes = Annotated[
    list[str] | None,
    typer.Option("--box", metavar="X,Y,W,H", help="A target, in pixels from 0. Repeat it for several targets."),
]
Timeout = Annotated[float, typer.Option("--timeout", metavar="S", help="Seconds of silence that count as a stall.")]
Fps = Annotated[
    float | None,
    typer.Option(
        "--fps", help="The true rate of capture, whatever the source states; or the rate to ask a camera for."
    ),
]
CameraSize = Annotated[str | None, typer.Option("--size", metavar="WxH", help="The size to ask a camera for.")]
Channel = Annotated[
    int | None, typer.Option("--channel", metavar="N", help="Which channel of a TIFF stack, counted from 0.")
]


def parse_options(pairs: Iterable[str] | None) -> dict[str, Any]:
    """`key=value` texts as keyword arguments. Numbers, true, false, none and JSON lists are converted."""
    options = {}
    for pair in pairs or ():
        key, equals, text = (part.strip() for part in pair.partition("="))
        key = key.replace("-", "_")
        if not equals or not all(map(str.isidentifier, key.split("."))):
            raise ValueError(f"--option takes KEY=VALUE, not {pair!r}")
        if key in ("name", "tracker", "seed", "threads"):
            raise ValueError(f"{key!r} is not an option of a tracker; use --tracker, --seed and --threads")
        options[key] = _value(text)
    return options


def parse_box(text: str) -> Box:
    """`x,y,w,h`, also with spaces or semicolons, or in brackets as Python prints it."""
    inner = text.strip().strip("()[]").strip()
    parts = inner.replace(",", ".").split(";") if ";" in inner else re.split(r"\s*,\s*|\s+", inner)
    numbers = finite_numbers(parts, 4)
    if numbers is None:
        raise ValueError(f"--box takes four numbers x,y,w,h, not {text!r}")
    return Box(*numbers)


def parse_size(text: str | None) -> tuple[int, int] | None:
    """`1280x720` as (width, height)."""
    if text is None:
        return None
    sides = re.fullmatch(r"\s*([1-9][0-9]{0,4})\s*[xX×*,]\s*([1-9][0-9]{0,4})\s*", text)
    if sides is None:
        raise ValueError(f"--size takes a width and height such as 1280x720, not {text!r}")
    return int(sides[1]), int(sides[2])


def _value(text: str) -> Any:
    words = {"true": True, "false": False, "none": None}
    if text.lower() in words:
        return words[text.lower()]
    for convert in (int, float, json.loads):
        try:
            return convert(text)
        except (ValueError, RecursionError):
            continue
    return text
