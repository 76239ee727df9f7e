// The numbers: the followed face's angles, and how fast they come.

import { element } from "./dom.js";

const ANGLES = ["yaw", "pitch", "roll"];
const NOTHING = "–";
const WINDOW_MS = 2000;
const SPEEDS_EVERY_MS = 400;
const LOYALTY_MS = 1000;

const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

export class Readout {
  #recent = [];
  #shownAt = -Infinity;
  #followedId = null;
  #wasMainAt = 0;

  /** The id of the face whose angles are on show. */
  get followedId() {
    return this.#followedId;
  }

  /** Returns that face, if there is one. */
  show(result) {
    const face = this.#choose(result);
    showAngles(face);
    this.#showSpeeds(result);
    return face;
  }

  clear() {
    this.#recent = [];
    this.#shownAt = -Infinity;
    this.#followedId = null;
    showAngles(null);
    for (const id of ["rate", "round-trip", "inference"]) element(id).textContent = NOTHING;
  }

  /** Stays with a face for a moment, so that two of one size do not take turns. */
  #choose({ faces, main }) {
    const followed = faces.find(({ id }) => id !== null && id === this.#followedId);
    const now = performance.now();
    if (followed && followed !== faces[main] && now - this.#wasMainAt < LOYALTY_MS) return followed;
    this.#wasMainAt = now;
    this.#followedId = faces[main]?.id ?? null;
    return faces[main];
  }

  #showSpeeds({ round_trip_ms: roundTrip, inference_ms: inference, still }) {
    const now = performance.now();
    const recent = still ? (this.#recent = []) : this.#recent;
    recent.push({ time: now, roundTrip, inference });
    while (recent.length > 2 && recent[0].time < now - WINDOW_MS) recent.shift();
    if (!still && now - this.#shownAt < SPEEDS_EVERY_MS) return;
    this.#shownAt = now;
    const rate = ((recent.length - 1) * 1000) / (now - recent[0].time);
    element("rate").textContent = recent.length > 1 ? rate.toFixed(rate < 10 ? 1 : 0) : NOTHING;
    for (const [id, key] of [["round-trip", "roundTrip"], ["inference", "inference"]]) {
      element(id).textContent = `${median(recent.map((each) => each[key])).toFixed(1)} ms`;
    }
  }
}

function showAngles(face) {
  for (const name of ANGLES) {
    const text = face?.[name]?.toFixed(1).replace(/^-0\.0$/, "0.0");
    element(name).textContent = text ?? NOTHING;
    element(name).classList.toggle("measured", Boolean(text));
  }
}
