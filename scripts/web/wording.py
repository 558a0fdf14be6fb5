"""Messages in the page's own words. Those that come from below name flags, and begin in lower case."""

import re

from sketchtrack.cli.console import describe
from sketchtrack.sequences.sources.urls import masked_text

_CONTROLS = {
    "--every": "“Take one frame in”",
    "--val": "“Hold out for validation”",
    "--keep-doubtful": "“Keep images with a target in doubt”",
    "--masks": "“Outlines”",
    "--count": "the number of animals",
    "--scale": "the scale",
    "--floor": "the floor",
    "--zones": "the zones",
    "--unit": "the unit",
    "--point": "“Measure a box at”",
}
_FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")


def in_page_words(fault: BaseException | str) -> str:
    """One or more sentences. Advice about a flag that the page has no control for is left out."""
    text = masked_text(fault if isinstance(fault, str) else describe(fault) or type(fault).__name__)
    text = _FLAG.sub(lambda flag: _CONTROLS.get(flag[0], flag[0]), text.encode(errors="replace").decode())
    cause, *advice = text.split("; ")
    text = "; ".join([cause, *(part for part in advice if not _FLAG.search(part))])
    text = re.sub(r"\bbox \([-+0-9.e, ]+\)", "that box", text)
    begins_with_word = re.match(r"[a-z]+ ", text) is not None  # and not with a file's name
    return (text[0].upper() + text[1:] if begins_with_word else text) + "." * (not text.endswith((".", "?")))
