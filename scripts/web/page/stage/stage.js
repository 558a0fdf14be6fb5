// The canvas: the picture, the layers over it, zooming and panning, and the tool that gets the pointer.

import { byId, freshContext, oncePerPaint } from "../view.js";
import { Viewport } from "./viewport.js";

/**
 * @typedef {import("../types.js").Point} Point
 *
 * @typedef {object} Tool Points are in the canvas's pixels.
 * @property {(at: Point, event: PointerEvent) => void} press
 * @property {(at: Point) => string} move Gives the cursor.
 * @property {(at: Point) => void} release
 */

const WHEEL_PIXELS_A_DOUBLING = 350;
const LINE_PIXELS = 30;
/** From this many screen pixels for each of the picture's, they show as squares, so that edges can be placed. */
const CRISP_SCALE = 4;

export class Stage {
  canvas = /** @type {HTMLCanvasElement} */ (byId("picture"));
  /** @type {((context: CanvasRenderingContext2D) => void)[]} */
  layers = [];
  /** @type {import("../types.js").Picture | null} */
  picture = null;
  /** @type {Tool | null} */
  tool = null;
  redraw = oncePerPaint(() => this.#draw());
  /** Called when the picture is shown at another size. @type {(() => void)[]} */
  zoomListeners = [];
  /** @type {Point | null} */
  #panning = null;

  /** @param {number} width @param {number} height */
  constructor(width, height) {
    const { canvas } = this;
    this.viewport = new Viewport(width, height);
    const resize = () => {
      this.viewport.resize(canvas.clientWidth, canvas.clientHeight);
      this.#zoomed();
    };
    resize();
    new ResizeObserver(resize).observe(canvas);
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onwheel = (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? LINE_PIXELS : 1);
      this.zoom(2 ** (-pixels / WHEEL_PIXELS_A_DOUBLING), [event.offsetX, event.offsetY]);
    };
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      if (event.button || event.altKey) this.#panning = [event.offsetX, event.offsetY];
      else this.tool?.press([event.offsetX, event.offsetY], event);
      this.redraw();
    };
    canvas.onpointermove = ({ offsetX, offsetY }) => {
      if (this.#panning) {
        this.viewport.panBy(offsetX - this.#panning[0], offsetY - this.#panning[1]);
        this.#panning = [offsetX, offsetY];
      }
      canvas.style.cursor = this.#panning ? "grabbing" : (this.tool?.move([offsetX, offsetY]) ?? "default");
      this.redraw();
    };
    canvas.onpointerup = (event) => {
      if (!this.#panning) this.tool?.release([event.offsetX, event.offsetY]);
      this.#panning = null;
      this.redraw();
    };
  }

  /** The largest power of two by which the picture can be sent smaller with no loss on this screen. */
  get reduction() {
    const slack = 1.1; // a picture a little smaller than its place looks the same, and is four times less work
    return 2 ** Math.min(4, Math.max(0, Math.floor(Math.log2(slack / (this.viewport.scale * devicePixelRatio)))));
  }

  /** @param {number} factor @param {Point} [at] */
  zoom(factor, at = [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2]) {
    this.viewport.zoomBy(factor, at);
    this.#zoomed();
  }

  fit() {
    this.zoom(0);
  }

  /** Pan to a point of the source, if it is out of view. @param {Point} point */
  reveal(point) {
    if (!this.viewport.shows(point)) this.viewport.lookAt(point);
    this.redraw();
  }

  #zoomed() {
    for (const listener of this.zoomListeners) listener();
    this.redraw();
  }

  #draw() {
    const [context, { viewport, picture }] = [freshContext(this.canvas), this];
    if (picture?.bitmap) {
      context.imageSmoothingEnabled = viewport.scale < CRISP_SCALE;
      context.drawImage(picture.bitmap, ...viewport.boxToCanvas([0, 0, viewport.width, viewport.height]));
      context.imageSmoothingEnabled = true;
    }
    for (const layer of this.layers) {
      context.save();
      layer(context);
      context.restore();
    }
    if (picture) this.canvas.dataset.frame = String(picture.number);
  }
}
