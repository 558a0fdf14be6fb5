"""Keep a target in the middle of the picture, on a simulated pan-and-tilt camera.

python docs/examples/pan_and_tilt.py
"""

import numpy as np

import sketchtrack
from sketchtrack.sequences.synthetic.clips import plain_clip

GAIN = 6.0  # a second: how quickly the camera closes the distance that is left


class SimulatedCamera:
    """A 320x240 view of a larger scene. On a robot, put your own camera and motors here."""

    size = np.array([320, 240])
    top_speed = 600  # pixels a second

    def __init__(self, frames: int) -> None:
        self.scene = plain_clip(frames=frames, size=(960, 720))
        self.corner = self.scene.truth[0, 0, :2] - (40, 30)  # of the view in the scene, as the encoders report it
        self.speed = np.zeros(2)
        self.time = 0.0

    def frames(self):
        rng = np.random.default_rng(0)
        for frame in self.scene.frames():
            if frame.number and rng.random() < 0.2:  # a busy computer drops frames
                continue
            moved = self.corner + np.clip(self.speed, -self.top_speed, self.top_speed) * (frame.time - self.time)
            self.corner, self.time = np.clip(moved, 0, (960, 720) - self.size), frame.time
            (left, top), (width, height) = self.corner.round().astype(int), self.size
            self.true_box = self.scene.truth[frame.number, 0] - (left, top, 0, 0)
            yield frame.image[top : top + height, left : left + width]


def follow(camera: SimulatedCamera) -> list[float]:
    """Give the target's true distance from the middle on each frame, in pixels."""
    sketchtrack.warm_up()  # so that no frame waits for numba
    tracker, frames = sketchtrack.create(), camera.frames()
    tracker.init(next(frames), camera.true_box)  # a person's box, or a detector's
    centre, corner, distances = np.array(sketchtrack.Box(*camera.true_box).centre), camera.corner, []
    for image in frames:
        # The camera's own turn moves the target the other way, which the hint tells the tracker.
        estimate = tracker.update(image, hint=tuple(centre - (camera.corner - corner)), time=camera.time)
        centre, corner = np.array(estimate.box.centre), camera.corner
        camera.speed = np.zeros(2) if estimate.lost else GAIN * (centre - camera.size / 2)
        distances.append(float(np.hypot(*(sketchtrack.Box(*camera.true_box).centre - camera.size / 2))))
    return distances


if __name__ == "__main__":
    distances = follow(SimulatedCamera(frames=180))
    print(f"From the middle: {distances[0]:.0f} px at first, and at most {max(distances[30:]):.0f} px later.")
