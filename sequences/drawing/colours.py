"""One colour a target, for the editor, windows, videos and figures."""

Colour = tuple[int, int, int]  # blue, green, red

WHITE: Colour = (255, 255, 255)
BLACK: Colour = (20, 20, 20)
LOST: Colour = (50, 50, 255)

# Middle tones, which show on footage and on white paper, and take dark text. None is red, which means lost.
PALETTE = ("#1FA8FF", "#FF9214", "#17C37B", "#E866DB", "#CDB400", "#00C2CC", "#A385FF", "#86BD1F", "#C9926B", "#FF85AD")


def target_hex(target: int) -> str:
    """The colour of an id as `#RRGGBB`."""
    return PALETTE[(target - 1) % len(PALETTE)]


def target_colour(target: int) -> Colour:
    """The colour of an id as OpenCV takes it."""
    return colour_of(target_hex(target))


def colour_of(text: str) -> Colour:
    """`#RRGGBB` as OpenCV takes it."""
    red, green, blue = bytes.fromhex(text[1:])
    return blue, green, red


def ink_on(paper: Colour) -> Colour:
    """For text on a colour that a person chose, which may be dark."""
    return BLACK if 0.114 * paper[0] + 0.587 * paper[1] + 0.299 * paper[2] > 110 else WHITE
