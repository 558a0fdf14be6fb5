"""Type for labels in any script, from this machine's fonts."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontEntry, FontProperties, findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font

USUAL_FAMILY = "DejaVu Sans"  # which comes with matplotlib

_ADVICE = "install one, such as Noto (on Debian and Ubuntu, the packages fonts-noto-core and fonts-noto-cjk)"
_warned: set[str] = set()


def families_for(text: str) -> list[str]:
    """The usual family, then those that have the letters that it lacks. A letter that none has gets one warning."""
    found = {letter: _family_with(letter) for letter in text if not letter.isascii() and letter.isprintable()}
    if missing := [letter for letter, family in found.items() if not family and letter not in _warned]:
        _warned.update(missing)
        warnings.warn(f"no font on this machine can draw {missing[0]!r} in {text!r}; {_ADVICE}", stacklevel=1)
    return list(dict.fromkeys([USUAL_FAMILY, *filter(None, found.values())]))


@contextmanager
def without_glyph_warnings() -> Iterator[None]:
    """matplotlib's would repeat that of `families_for`, letter by letter."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


@lru_cache(4096)
def text_coverage(text: str, size: int) -> np.ndarray:
    """How much of each pixel one line of text inks, from 0 to 1, at `size` pixels to the em."""
    font = FontProperties(family=families_for(text), size=size)
    with without_glyph_warnings():
        width, height, descent = RendererAgg(1, 1, 72).get_text_width_height_descent(text, font, False)
        rows = int(height) + 2
        renderer = RendererAgg(int(width) + 2, rows, 72)
        renderer.draw_text(renderer.new_gc(), 1, rows - 1 - descent, text, font, 0)
    return np.asarray(renderer.buffer_rgba())[..., 3] / np.float32(255)


@cache
def _family_with(letter: str) -> str | None:
    return next((family for family, font in _fonts() if font.get_char_index(ord(letter))), None)


def _fonts() -> Iterator[tuple[str, FT2Font]]:
    """Each family's plainest face, opened one at a time."""
    for entry in _plain_faces():
        with suppress(OSError, RuntimeError):  # a font that has gone, or is damaged
            if (font := FT2Font(entry.fname)).scalable:
                yield entry.name, font


@cache
def _plain_faces() -> list[FontEntry]:
    # matplotlib lists the fonts only once, so it does not know of any that were installed after our warning.
    for path in set(findSystemFonts()) - {entry.fname for entry in fontManager.ttflist}:
        with suppress(OSError, RuntimeError, ValueError):
            fontManager.addfont(path)

    def rank(entry: FontEntry) -> tuple[object, ...]:
        is_plain = entry.style == "normal" and entry.weight in (400, "normal", "regular")
        return not is_plain, entry.name != USUAL_FAMILY, "Serif" in entry.name, len(entry.name), entry.name

    faces: dict[str, FontEntry] = {}
    for entry in sorted(fontManager.ttflist, key=rank):
        if "lastresort" not in entry.name.replace(" ", "").lower():  # which has a mere box for every letter
            faces.setdefault(entry.name, entry)
    return list(faces.values())
