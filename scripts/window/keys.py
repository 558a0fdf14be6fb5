"""The one set of keys. The buttons and the help panel are drawn from it."""

from typing import NamedTuple


class Key(NamedTuple):
    action: str
    presses: tuple[str, ...]
    shown: str
    meaning: str
    button: str = ""  # its caption, if it has a button


KEYS = (
    Key("pause", (" ",), "Space", "pause, or go on", "Pause"),
    Key("step_back", ("left", ","), "Left", "one frame back", "-1"),
    Key("step", ("right", "."), "Right", "one frame on", "+1"),
    Key("leap_back", ("page up",), "PgUp", "one second back"),
    Key("leap", ("page down",), "PgDn", "one second on"),
    Key("first", ("home",), "Home", "the first frame"),
    Key("last", ("end",), "End", "the last frame"),
    Key("go_to", ("enter",), "123 Enter", "that frame"),
    Key("faster", ("+", "="), "+", "play faster"),
    Key("slower", ("-",), "-", "play slower"),
    Key("next_span", ("n",), "N", "next doubtful or lost span", "Next doubt"),
    Key("previous_span", ("p",), "P", "previous doubtful or lost span"),
    Key("track_rest", ("t",), "T", "track all the rest, at full speed", "Track all"),
    Key("track_back", ("b",), "B", "track back from where a target begins", "Backwards"),
    Key("swap", ("s",), "S", "swap two ids from this frame on", "Swap"),
    Key("select_next", ("tab",), "Tab", "select the next target"),
    Key("remove", ("delete", "backspace", "x"), "Del", "remove the target from here on", "Remove"),
    Key("undo", ("u",), "U", "undo", "Undo"),
    Key("redo", ("y",), "Y", "redo"),
    Key("reopen", ("r",), "R", "reopen this video's earlier work"),
    Key("zoom", ("z",), "Z", "zoom 3x at the pointer, then 9x, then out"),
    Key("method", ("m",), "M", "show the method at work", "Method"),
    Key("help", ("?", "/", "h", "f1"), "?", "show or hide these keys", "Keys"),
    Key("escape", ("escape",), "Esc", "let go; with nothing held, quit"),
    Key("quit", ("q",), "Q", "quit", "Quit"),
)
GESTURES = (
    ("Drag", "add a target"),
    ("Click", "select a target, to move or redraw it"),
)
ACTIONS = {press: key.action for key in KEYS for press in key.presses}
