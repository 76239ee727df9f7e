// One photo, estimated again whenever the model changes.

import { estimate, fetchInfo } from "./api.js";
import { element } from "./dom.js";
import { encode } from "./encoder.js";
import { dismiss, notify } from "./notices.js";

const SHRUNK_SIDE = 2560;

export class PhotoRun {
  #file;
  #canvas;
  #view;
  #picker;
  #latest = 0;

  /** `canvas` shows the photo in `file`. */
  constructor(file, canvas, view, picker) {
    this.#file = file;
    this.#canvas = canvas;
    this.#view = view;
    this.#picker = picker;
    this.applySettings();
  }

  async applySettings() {
    const ticket = ++this.#latest;
    this.#view.clearResult();
    this.#view.hint("Looking for faces…");
    try {
      const result = await this.#estimate();
      if (ticket !== this.#latest) return;
      dismiss("frame");
      this.#picker.showRunning(result);
      this.#view.showResult(result);
    } catch ({ code, message }) {
      if (ticket !== this.#latest) return;
      this.#view.clearResult();
      notify("frame", ["busy", "unreachable"].includes(code) ? "photoFailed" : code, message);
    }
  }

  stop() {
    this.#latest += 1;
  }

  /** Sends the file as it is where the server takes that, so the angles are `sdk predict`'s. */
  async #estimate() {
    const { max_bytes, max_pixels, max_side, formats } = (await fetchInfo()).limits.photo;
    const { width, height } = this.#canvas;
    const fits =
      formats.includes(this.#file.type.replace("image/", "").toUpperCase()) &&
      this.#file.size <= max_bytes &&
      width * height <= max_pixels &&
      Math.max(width, height) <= max_side;
    const image = fits ? this.#file : await encode(this.#canvas, SHRUNK_SIDE);
    const start = performance.now();
    const result = await estimate(image, this.#picker.chosen, element("parts").checked);
    return { ...result, round_trip_ms: performance.now() - start };
  }
}
