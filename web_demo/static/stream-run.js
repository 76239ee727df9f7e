// A camera or a video, tracked over the WebSocket from its start to its stop.

import { Connection } from "./connection.js";
import { element } from "./dom.js";
import { Feed } from "./feed.js";
import { dismiss, notify } from "./notices.js";

// The detector sees 320 pixels. A video's faces may be small, and a camera's are near.
const [CAMERA_SIDE, VIDEO_SIDE] = [640, 1280];

export class StreamRun {
  #video;
  #view;
  #picker;
  #connection;
  #feed;
  #reference = null;

  constructor(video, isLive, view, picker) {
    this.#video = video;
    this.#view = view;
    this.#picker = picker;
    this.#connection = new Connection({
      hello: (info) => this.#greeted(info),
      settings: (settings) => this.#settled(settings),
      result: (result) => this.#answered(result),
      error: (error) => this.#refused(error),
      lost: (cause) => this.#lost(cause),
    });
    const longestSide = isLive ? CAMERA_SIDE : VIDEO_SIDE;
    this.#feed = new Feed(video, this.#connection, { longestSide, isLive });
    video.onseeked = () => this.#startAfresh();
    video.onpause = () => (video.ended ? this.#feed.resend() : this.#startAfresh());
  }

  applySettings(more = {}) {
    const [smoothing, parts] = ["smoothing", "parts"].map((id) => element(id).checked);
    this.#connection.command("settings", { model: this.#picker.chosen, smoothing, parts, ...more });
  }

  recenter() {
    this.#connection.command("recenter", { id: this.#view.readout.followedId });
  }

  clearZero() {
    this.applySettings({ reference: null });
  }

  stop() {
    this.#video.onseeked = this.#video.onpause = null;
    this.#feed.stop();
    this.#connection.close();
    disableZeroButtons();
    dismiss("connection");
  }

  /** So that a frame that stands still gets its own pose, with no trace of the frames before. */
  #startAfresh() {
    this.#feed.discard();
    this.#connection.command("reset");
  }

  /** The server forgets a closed connection, so the page keeps the zero. */
  #greeted(info) {
    dismiss("connection");
    this.#picker.offer(info);
    this.applySettings({ reference: this.#reference });
  }

  #settled(settings) {
    this.#reference = settings.reference;
    this.#picker.showRunning(settings);
    element("recenter").disabled = false;
    if (!settings.reference && document.activeElement === element("clear-zero")) {
      element("recenter").focus();
    }
    element("clear-zero").disabled = !settings.reference;
    this.#feed.resend();
  }

  #answered(result) {
    dismiss("frame");
    const recentred = Boolean(this.#reference);
    this.#view.showResult({ ...result, recentred, still: this.#video.paused });
    this.#feed.pump();
  }

  #refused({ code, message, sequence }) {
    // A closing socket follows the one, and the stage already says the other.
    if (code === "busy" || code === "no_face") return;
    if (sequence !== undefined) this.#view.clearResult();
    notify(sequence === undefined ? "model" : "frame", code, message);
  }

  #lost(cause) {
    this.#view.clearResult();
    disableZeroButtons();
    notify("connection", cause);
  }
}

function disableZeroButtons() {
  element("recenter").disabled = element("clear-zero").disabled = true;
}
