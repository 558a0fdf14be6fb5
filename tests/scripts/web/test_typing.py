"""The page does only what was meant, however slow the server."""

import pytest
from playwright.sync_api import expect

from sketchtrack.sequences.synthetic.clips import plain_clip
from sketchtrack.sequences.tracks.sidecar import read_info
from sketchtrack.sequences.tracks.track_file import read_tracks

slow = pytest.mark.slow
DELAY = 0.4
LABEL = "a black ox, tall 3"  # each of these is a command too
SQUARE = (40, 40), (120, 40), (120, 120), (40, 120)


@pytest.fixture
def user(visit, true_tracks, server):
    """Has opened two finished tracks, on a server that is slow from then on."""
    before = true_tracks()
    made = visit().open("clip.avi")
    made.before, server.delay = before, DELAY
    return made


def labels(state):
    return {target["id"]: target["label"] for target in state["targets"]}


def type_slowly(user, *texts):
    """Into one field after another, so that the server answers in the middle of the next."""
    for left, text in zip(range(len(texts))[::-1], texts, strict=True):
        user.page.keyboard.type(text, delay=DELAY * 1000)
        user.press("Tab" if left else "Enter")


def draw_zone(user, corners=SQUARE):
    user.press("z")
    user.click(*corners)
    user.press("Enter")


def test_a_label_typed_before_the_server_has_answered_goes_to_the_new_target(user, footage):
    user.button("Select #2").click()
    for box, label in (((5, 5, 30, 30), LABEL), ((250, 5, 30, 30), "second")):
        user.draw(box)
        user.press("Enter")
        user.page.keyboard.type(f"{label}\n")
    state = user.settle()
    assert labels(state) == {1: "", 2: "", 3: LABEL, 4: "second"} and state["edition"] == 4


@slow
def test_so_it_does_in_the_export_step(user):
    user.press("3")
    user.draw((5, 5, 30, 30))
    user.press("Enter")
    user.page.keyboard.type(f"{LABEL}\n")
    assert labels(state := user.settle()) == {1: "", 2: "", 3: LABEL} and state["edition"] == 2


@slow
def test_so_it_does_on_a_stream(visit, serve, server, folder, wait_until):
    user = visit(size=(160, 120))
    user.type("Camera number or stream address", serve().url())
    user.reads("#hint", "Drag a box")
    server.delay = DELAY
    user.draw(plain_clip(size=(160, 120)).truth[0, 0])
    user.press("Enter")
    user.page.keyboard.type(f"{LABEL}\n")
    user.reads("#saving", "Recording to")
    (path,) = folder.glob("live-*.csv")
    wait_until(lambda: user.page.title() and read_info(path).labels == {1: LABEL})
    assert read_tracks(path).ids == [1] and user.page.locator(".targets li").count() == 1


@slow
def test_the_label_of_a_box_that_is_refused_runs_no_command(user):
    user.page.mouse.move(*(middle := user.at(10, 10)))
    user.page.mouse.wheel(0, -1050)
    user.stroke(middle, (middle[0] + 8, middle[1] + 8))
    user.press("Enter")
    user.page.keyboard.type(LABEL, delay=100)
    user.reads("#toast", "That box needs")
    assert user.settle()["edition"] == 0 and user.state()["tracking"]["state"] == "idle"


def test_lengths_and_units_are_typed_straight_through(user):
    user.press("2", "c")
    user.draw((40, 220, 200, 0))
    type_slowly(user, "10", "mm")
    scale = user.settle()["arena"]["scale"]
    assert (scale["lengths"], scale["unit"]) == ([10], "mm")
    user.press("Shift+C")
    user.click((40, 40), (280, 40), (310, 220), (10, 220))
    type_slowly(user, "70", "10", "cm")
    scale = user.settle()["arena"]["scale"]
    assert (scale["lengths"], scale["unit"]) == ([70, 10], "cm")


@slow
def test_a_length_may_have_a_unit_or_a_comma_and_outlasts_drawing_the_line_again(user, server):
    server.delay = 0
    user.press("2", "c")
    user.draw((40, 220, 200, 0))
    typed = {"20 mm": (20, "mm"), "3,5": (3.5, "mm"), " 1.234,5cm": (1234.5, "cm"), "0,125": (0.125, "cm")}
    typed |= {"1 200 µm": (1200, "µm"), "1,500": (1200, "µm"), "ten": (1200, "µm"), "-3": (1200, "µm")}
    for text, (length, unit) in typed.items():
        user.type("Length of the line", text)
        scale = user.settle()["arena"]["scale"]
        assert (scale["lengths"], scale["unit"]) == ([length], unit), text
        expect(user.field("Length of the line")).to_have_value(str(length))
    user.press("c")
    user.draw((20, 100, 100, 0))
    scale = user.settle()["arena"]["scale"]
    assert scale["lengths"] == [1200] and scale["points"][0] == pytest.approx([20, 100], abs=1)


@slow
def test_backspace_delete_and_undo_touch_only_what_is_being_drawn_or_is_selected(user):
    user.button("Select #1").click()
    user.press("Enter", "x", "Enter", "Backspace", "2", "c")
    user.draw((40, 220, 200, 0))
    user.page.keyboard.type("5\n")
    user.press("z")
    user.click(*SQUARE, (20, 80), (20, 60))
    user.press("Backspace", "Control+z", "Enter")
    state = user.settle()
    assert labels(state) == {1: "x", 2: ""} and state["arena"]["scale"]
    assert [len(zone["points"]) for zone in state["arena"]["zones"]] == [4]
    user.click((200, 100))
    user.press("Delete")
    user.click((80, 80))
    user.press("Delete", "Delete")
    user.reads("#toast", "removing zone 1")
    assert labels(state := user.settle()) == {1: "x", 2: ""} and state["arena"]["zones"] == []


@slow
def test_a_zone_that_crosses_itself_keeps_its_corners(user):
    user.press("2")
    draw_zone(user, [(40, 40), (120, 40), (40, 120), (120, 120)])
    user.reads("#toast", "crosses itself")
    user.stroke(user.at(40, 120), user.at(200, 100))
    user.press("Enter")
    assert user.settle()["arena"]["zones"][0]["points"][2] == pytest.approx([200, 100], abs=1)


@slow
def test_arrows_step_and_never_edit_and_a_hidden_box_cannot_be_moved(user):
    lanes = user.page.locator("#lanes").bounding_box()
    user.page.mouse.click(lanes["x"] + 132 + (lanes["width"] - 146) * 10.5 / 40, lanes["y"] + 35)
    user.sees(10)
    user.press("ArrowRight")
    user.sees(11)
    user.press("h", "Shift+ArrowRight", "Alt+ArrowDown", "k", "o", "Delete")
    state = user.settle()
    assert state["edition"] == 1 and state["undo"] == "hiding #1"


@slow
def test_merging_offers_the_other_half_first_and_says_what_would_go(user, saved):
    user.go_to(15)
    user.button("Select #1").click()
    user.press("x", "j", "Enter")
    assert list(labels(user.settle())) == [2, 3] and len(saved(lambda rows: rows.ids == [2, 3])) == 80
    user.press("j")
    user.reads("dialog", "drops 40 boxes of #3")
    user.press("Enter")
    assert user.settle()["edition"] == 2
    user.press("Delete")
    user.reads("#toast", "deleting #3, which took away 40 boxes and 2 keyframes")


@slow
def test_absent_keeps_a_target_and_a_double_click_acts_once(user, server):
    user.button("Select #1").click()
    user.press("o")
    user.reads("#toast", "no box at all")
    user.press("2")
    draw_zone(user)
    draw_zone(user, [(x + 150, y) for x, y in SQUARE])
    user.button("Remove zone 1").dblclick(delay=50)
    state = user.settle()
    assert list(labels(state)) == [1, 2] and [zone["name"] for zone in state["arena"]["zones"]] == ["zone 2"]
    user.press("3")
    user.button("Track file").dblclick()
    user.reads(".making", "clip-tracks.csv")
    assert user.state()["job"]["number"] == 1 and not user.page.locator("#toast .refusal").count()


@slow
def test_what_is_typed_outlasts_a_reload_esc_cancels_and_a_refused_value_goes(user, wait_until):
    def reload():
        user.page.reload()
        user.page.locator("#picture[data-frame]").wait_for()

    user.field("Label of #1").press_sequentially("beetle")
    user.reads("#saving", "Enter saves")
    reload()
    expect(user.field("Label of #1")).to_have_value("beetle")
    user.field("Label of #1").press_sequentially("oops")
    user.press("Escape")
    user.type("Label of #2", "x" * 101)
    user.reads("#toast", "limit of 100")
    expect(user.field("Label of #2")).to_have_value("")
    user.press("2")
    user.field("Measure a box at").select_option("bottom")
    draw_zone(user)
    user.press("Enter")
    user.page.keyboard.type("nest")
    reload()
    expect(user.field("Name of zone 1")).to_have_value("nest")
    expect(user.field("Measure a box at")).to_have_value("bottom")
    assert labels(user.settle()) == {1: "beetle", 2: ""}


@slow
def test_another_tabs_edits_leave_typing_alone(user, visit):
    other = visit().open("clip.avi")
    user.field("Label of #2").press_sequentially("bee")
    other.draw((5, 5, 30, 30))
    other.button("Select #1").click()
    other.press("Delete")
    expect(user.field("Label of #1")).to_have_count(0)
    user.press("Backspace")
    user.page.keyboard.type("etle\n")
    assert labels(user.settle()) == {2: "beetle", 3: ""}


@slow
def test_keys_work_after_choosing_a_speed(user):
    user.field("Playing speed").focus()
    user.field("Playing speed").select_option("2")
    user.press("f")
    user.sees(1)
    user.field("Playing speed").focus()
    user.press("Space")
    user.sees(39)


def test_no_key_has_two_meanings_in_one_place_and_the_help_lists_each(user):
    table = user.page.evaluate("import('/page/keys.js').then(({ KEYS }) => Object.values(KEYS).flatMap(Object.values))")
    meanings = [(place, key) for places, keys, *_ in table for place in places for key in keys]
    assert len(meanings) == len(set(meanings)) > 100
    user.press("?")
    listed = user.page.locator("dialog dd").all_text_contents()
    assert [name for places, _, name, *_ in table if name not in listed] == ["Hold the picture, or go on"]
