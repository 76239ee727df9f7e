// The WebSocket. It reconnects by itself, and lets only a frame or two be under way.

import { address, fetchInfo } from "./api.js";

const HEADER_BYTES = 12;
const FIRST_RETRY_MS = 400;
const LONGEST_RETRY_MS = 4000;
const SILENCE_MS = 15000;
const TRY_AGAIN_LATER = 1013;

export class Connection {
  #listener;
  #socket = null;
  #greeted = false;
  #sequence = -1;
  #sentAt = new Map();
  #allowance = 1;
  #retryMs = FIRST_RETRY_MS;
  #timer = null;
  #closed = false;

  /** `listener` has `hello`, `settings`, `result`, `error` and `lost`. */
  constructor(listener) {
    this.#listener = listener;
    this.#connect();
  }

  /** Whether a frame sent now would be answered without queueing behind others. */
  get ready() {
    return this.#greeted && this.#sentAt.size < this.#allowance;
  }

  command(type, fields = {}) {
    if (this.#greeted) this.#socket.send(JSON.stringify({ type, ...fields }));
  }

  sendFrame(image, timestamp) {
    if (!this.#greeted) return;
    const message = new Uint8Array(HEADER_BYTES + image.byteLength);
    const header = new DataView(message.buffer);
    header.setUint32(0, ++this.#sequence);
    header.setFloat64(4, timestamp);
    message.set(new Uint8Array(image), HEADER_BYTES);
    if (!this.#sentAt.size) this.#expectAnswer();
    this.#sentAt.set(this.#sequence, performance.now());
    this.#socket.send(message);
  }

  close() {
    this.#closed = true;
    this.#hangUp();
  }

  #connect() {
    const url = address("api/stream");
    url.protocol = url.protocol.replace("http", "ws");
    this.#socket = new WebSocket(url);
    this.#socket.onmessage = (event) => this.#receive(JSON.parse(event.data));
    this.#socket.onclose = (event) => this.#retry(event.code === TRY_AGAIN_LATER);
    this.#expectAnswer();
  }

  #receive(message) {
    if (message.type === "hello") {
      this.#greeted = true;
      this.#retryMs = FIRST_RETRY_MS;
    }
    if (message.sequence !== undefined) this.#settle(message);
    if (this.#sentAt.size) this.#expectAnswer();
    else clearTimeout(this.#timer);
    this.#listener[message.type]?.(message);
  }

  /** An answer also settles the earlier frames, which the server has dropped. */
  #settle(answer) {
    answer.round_trip_ms = performance.now() - this.#sentAt.get(answer.sequence);
    for (const sequence of this.#sentAt.keys()) {
      if (sequence <= answer.sequence) this.#sentAt.delete(sequence);
    }
    // A second frame hides a slow link's delay, but on a slow server it would only grow stale.
    this.#allowance = answer.round_trip_ms > 2 * answer.server_ms ? 2 : 1;
  }

  /** A link that dies silently closes no socket. */
  #expectAnswer() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#retry(false), SILENCE_MS);
  }

  #hangUp() {
    clearTimeout(this.#timer);
    this.#greeted = false;
    this.#sentAt.clear();
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
  }

  async #retry(busy) {
    const wasGreeted = this.#greeted;
    this.#hangUp();
    let cause = busy ? "busy" : "unreachable";
    if (!busy && !wasGreeted) {
      // A failed handshake gives a page no reason, but a plain request does.
      cause = await fetchInfo().then(() => cause, (refusal) => refusal.code);
    }
    if (this.#closed) return;
    this.#listener.lost(cause);
    this.#timer = setTimeout(() => this.#connect(), this.#retryMs * (0.75 + Math.random() / 2));
    this.#retryMs = Math.min(2 * this.#retryMs, LONGEST_RETRY_MS);
  }
}
