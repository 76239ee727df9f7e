// A camera or a video, tracked over the WebSocket from its start to its stop.

import { Connection } from "./connection.js";
import { Feed } from "./feed.js";
import { dismiss, notify } from "./notices.js";

// The detector sees 320 pixels. A video's faces may be small, and a camera's are near.
const [CAMERA_SIDE, VIDEO_SIDE] = [640, 1280];

const element = (id) => document.getElementById(id);

export class StreamRun {
  #view;
  #picker;
  #connection;
  #feed;
  #reference = null;

  constructor(video, isLive, view, picker) {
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
  }

  /** The server forgets a closed connection, so the page keeps the settings and the zero. */
  applySettings() {
    this.#connection.command("settings", {
      model: this.#picker.chosen,
      smoothing: element("smoothing").checked,
      reference: this.#reference,
    });
  }

  recenter() {
    this.#connection.command("recenter", { id: this.#view.readout.followedId });
  }

  clearZero() {
    this.#reference = null;
    this.applySettings();
  }

  stop() {
    this.#feed.stop();
    this.#connection.close();
    element("recenter").disabled = element("clear-zero").disabled = true;
    dismiss("connection");
  }

  #greeted(info) {
    dismiss("connection");
    this.#picker.offer(info);
    this.applySettings();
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
    this.#view.showResult(result);
    this.#feed.pump();
  }

  #refused({ code, message, sequence }) {
    if (code === "busy") return;
    if (code === "no_face") return notify("frame", code, "there is no face to recentre on");
    notify(sequence === undefined ? "model" : "frame", code, message);
    if (code === "bad_model" && sequence === undefined) {
      this.#picker.revert();
      this.applySettings();
    }
  }

  #lost(cause) {
    this.#view.clearResult();
    notify("connection", cause);
  }
}
