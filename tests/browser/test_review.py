import re

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

import cementseg
from tests.browser.test_main_job import download
from tests.images import bar_mask, png, rows, surface, write


class Editor:
    """Points at the image's pixels as a person does: by where the picture lies on the screen."""

    def __init__(self, page, shape):
        self.page, self.stage = page, page.locator(".stage")
        self.settle()
        box, (height, width) = self.stage.bounding_box(), shape
        self.zoom = min(box["width"] / width, box["height"] / height)
        self.origin = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
        self.origin -= self.zoom * np.array([width, height]) / 2

    def settle(self):
        expect(self.page.locator(".stage[data-picture][aria-busy=false]")).to_be_visible()
        expect(self.page.locator(".status")).to_be_empty()

    def take(self, tool, size=None):
        if size:
            self.page.locator(".size").fill(str(size))
        self.page.get_by_role("button", name=tool, exact=True).click()

    def at(self, x, y):
        return (self.origin + self.zoom * np.array([x, y])).tolist()

    def click(self, *points):
        for point in points:
            self.page.mouse.click(*self.at(*point))

    def drag(self, start, end):
        self.page.mouse.move(*self.at(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.at(*end), steps=2)
        self.page.mouse.up()

    def aim_by_crack(self, x0, y0, x1, y1):
        """Take the zoom and origin from where the one crack, with these bounds, is seen in a screenshot."""
        self.page.mouse.move(0, 0)
        seen = cv2.imdecode(np.frombuffer(self.page.screenshot(), np.uint8), cv2.IMREAD_COLOR).astype(int)
        orange = (seen[..., 2] - seen[..., 0] > 50).astype(np.uint8)
        *_, boxes, _ = cv2.connectedComponentsWithStats(orange)
        left, top, width, height, _ = max(boxes[1:], key=lambda box: box[4]) / self.page.evaluate(
            "devicePixelRatio"
        )
        self.zoom = width / (x1 - x0)
        self.origin = np.array([left, top]) - self.zoom * np.array([x0, y0])
        assert height / (y1 - y0) == pytest.approx(self.zoom, rel=0.02)

    def expect_pixels(self, count):
        expect(self.page.get_by_text(re.compile(rf"(?<![\d,]){count:,} px in"))).to_be_visible()


def study_of(app, images, masks):
    folder = app.folder
    out = folder / "home" / "my-study"
    return cementseg.analyze(write(folder / "in", images), out, masks=write(folder / "masks", masks)).study


def test_strokes_and_a_scale_reach_the_mask_the_compare_page_and_the_csv(app, page):
    start = bar_mask()
    start[60:63, 30:40] = 255
    names = ("Control/a.png", "GF/b.png")
    study = study_of(
        app, {n: png(surface(at)) for at, n in enumerate(names)}, dict.fromkeys(names, png(start))
    )
    page.goto(f"{app.url}/review")
    editor = Editor(page, start.shape)
    page.mouse.move(*editor.at(35, 61))
    expect(page.locator(".note")).to_contain_text("Crack 2: 30 px")

    editor.take("Scale")
    editor.click((14, 90), (114, 90))
    page.get_by_label("These 100.0 pixels are").fill("0,05 mm")
    page.get_by_role("button", name="Set the scale").click()
    expect(page.get_by_text("Scale: 0.5 µm a pixel (user)")).to_be_visible()

    # No waiting from here on: each stroke, and then the key, arrives while the one before is being saved.
    editor.take("Brush", 3)
    editor.drag((80.5, 40.5), (80.5, 69.5))
    editor.take("Eraser", 1)
    editor.drag((10.5, 20.5), (19.5, 20.5))
    editor.drag((10.5, 23.5), (59.5, 23.5))
    page.keyboard.press("Control+z")
    editor.take("Remove crack")
    editor.click((35, 61))
    for key in ("Control+z", "Control+y", "a"):
        page.keyboard.press(key)
    expect(page.get_by_text("Image 2 of 2, 1 accepted")).to_be_visible()
    wanted = bar_mask()
    wanted[39:71, 79:82], wanted[20, 10:20] = 255, 0

    page.reload()
    editor.expect_pixels(230)  # the reload came back to the second image, which is untouched
    editor.settle()
    page.keyboard.press("ArrowRight")  # the accepted one is now last
    editor.expect_pixels(286)

    page.get_by_role("link", name="Compare").click()
    expect(page.get_by_text("Crack area by mix and magnification")).to_be_visible()
    first, second = rows(download(page))
    assert (first["crack_area_px"], first["corrected"], first["accepted"]) == ("286", "True", "True")
    assert (second["crack_area_px"], second["corrected"]) == ("230", "False")
    assert float(first["crack_area_um2"]) == pytest.approx(286 / 4, rel=1e-3)
    expect(page.get_by_text("71.5").first).to_be_attached()
    study.export()
    assert (cv2.imread(study.folder / "export" / first["mask"], 0) == wanted).all()


@pytest.mark.parametrize("page", [1.25], indirect=True)
def test_five_pixels_erased_in_the_far_corner_are_five_pixels_ten_times_running(app, page):
    mask = np.zeros((3072, 4096), np.uint8)
    mask[3050:, 4060:] = 255
    study = study_of(app, {"a.png": png(np.tile(surface(), (32, 32)))}, {"a.png": png(mask)})
    page.goto(f"{app.url}/review")
    editor = Editor(page, mask.shape)
    editor.take("Eraser", 1)
    page.mouse.move(*editor.at(4085, 3061))
    page.mouse.wheel(0, -1200 * 1.25)
    page.mouse.down(button="right")
    page.mouse.move(*np.subtract(editor.at(4085, 3061), 200))
    page.mouse.up(button="right")
    editor.aim_by_crack(4060, 3050, 4096, 3072)
    assert editor.zoom > 8
    for turn in range(10):
        x, y = 4091 - turn, 3071 - turn
        editor.drag((x + 0.5, y + 0.5), (x + 4.5, y + 0.5))
        mask[y, x : x + 5] = 0
        editor.expect_pixels(22 * 36 - 5 * (turn + 1))
    assert (cv2.imdecode(np.frombuffer(study.results().mask("a.png"), np.uint8), 0) == mask).all()


def test_arrow_keys_stay_with_the_threshold_slider(app, page):
    images = write(app.folder / "in", {f"{name}.png": png(surface(at)) for at, name in enumerate("ab")})
    study = cementseg.analyze(images, app.folder / "home" / "my-study").study
    page.goto(f"{app.url}/review")
    editor = Editor(page, surface().shape)
    page.get_by_role("slider", name="Threshold").focus()
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("button", name="Revert the mask")).to_be_enabled()
    editor.settle()
    page.keyboard.press("ArrowRight")
    for _ in range(300):
        if study.images().correction[0] == "threshold 0.52":
            break
        page.wait_for_timeout(50)
    assert study.images().correction.tolist() == ["threshold 0.52", ""]
