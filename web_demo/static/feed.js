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
  #wanted = true;

  constructor(video, connection, { longestSide, isLive }) {
    this.#video = video;
    this.#connection = connection;
    this.#longestSide = longestSide;
    this.#isLive = isLive;
    this.#watch();
  }

  /** Drops the frame that is being encoded, if there is one. */
  discard() {
    this.#wanted = false;
  }

  /** Sends the frame on show even if it was sent before, as a paused video needs. */
  resend() {
    this.#unsent = true;
    this.pump();
  }

  async pump() {
    const video = this.#video;
    const hasFrame = video.readyState >= video.HAVE_CURRENT_DATA && !video.seeking;
    if (this.#stopped || this.#encoding || !this.#unsent || !hasFrame) return;
    if (!this.#connection.ready) return;
    this.#unsent = false;
    this.#encoding = this.#wanted = true;
    const timestamp = this.#isLive ? performance.now() / 1000 : video.currentTime;
    // A frame can vanish while a video seeks or a camera stops; the next one takes its place.
    const image = await encode(video, this.#longestSide).catch(() => null);
    this.#encoding = false;
    if (image && this.#wanted && !this.#stopped) this.#connection.sendFrame(image, timestamp);
    this.pump();
  }

  stop() {
    this.#stopped = true;
    this.#video.cancelVideoFrameCallback(this.#callback);
  }

  #watch() {
    this.#callback = this.#video.requestVideoFrameCallback(() => {
      this.#watch();
      this.resend();
    });
  }
}
