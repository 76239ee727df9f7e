// Sends a <video> element's newest frame whenever the connection can take one.

import { encode } from "./encoder.js";

export class Feed {
  #video;
  #connection;
  #longestSide;
  #isLive;
  #unsent = true;
  #encoding = false;
  #stopped = false;
  #callback;

  constructor(video, connection, { longestSide, isLive }) {
    this.#video = video;
    this.#connection = connection;
    this.#longestSide = longestSide;
    this.#isLive = isLive;
    this.#watch();
  }

  /** Sends the frame on show even if it was sent before, as a paused video needs. */
  resend() {
    this.#unsent = true;
    this.pump();
  }

  async pump() {
    const video = this.#video;
    const hasFrame = video.readyState >= video.HAVE_CURRENT_DATA;
    if (this.#stopped || this.#encoding || !this.#unsent || !hasFrame) return;
    if (!this.#connection.ready) return;
    this.#unsent = false;
    this.#encoding = true;
    const timestamp = this.#isLive ? performance.now() / 1000 : video.currentTime;
    // A frame can vanish while a video seeks or a camera stops; the next one takes its place.
    const image = await encode(video, this.#longestSide).catch(() => null);
    this.#encoding = false;
    if (image && !this.#stopped) this.#connection.sendFrame(image, timestamp);
    this.pump();
  }

  stop() {
    this.#stopped = true;
    this.#video.cancelVideoFrameCallback(this.#callback);
    this.#video.onseeked = null;
  }

  #watch() {
    this.#video.onseeked = () => this.resend();
    this.#callback = this.#video.requestVideoFrameCallback(() => {
      this.#watch();
      this.resend();
    });
  }
}
