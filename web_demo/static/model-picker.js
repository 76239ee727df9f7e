// The list of models, the figures from their report, and the backend that runs the chosen one.

import { address } from "./api.js";

const element = (id) => document.getElementById(id);
const degrees = (value) => `${value.toFixed(2)}°`;

export class ModelPicker {
  #select = element("model");
  #offers = [];
  #running = null;

  constructor(onChange) {
    this.#select.onchange = onChange;
  }

  get chosen() {
    return this.#select.value;
  }

  /** Keeps the choice, if this server has that model too. */
  offer(info) {
    const keeps = info.models.some(({ name }) => name === this.chosen);
    const names = info.models.map(({ name }) => name);
    if (names.join("/") !== this.#offers.map(({ name }) => name).join("/")) {
      const chosen = keeps ? this.chosen : info.model;
      this.#select.replaceChildren(...names.map((name) => new Option(name, name)));
      this.#select.value = chosen;
    }
    this.#offers = info.models;
    this.#select.disabled = names.length < 2;
    element("report").hidden = !info.report;
    element("report").href = address("report");
    if (this.chosen === info.model) this.showRunning(info);
  }

  showRunning({ model, backend, fallback }) {
    this.#running = model;
    element("backend").textContent = backend;
    element("fallback").textContent = fallback ? `Not on a GPU: ${fallback}.` : "";
    element("figures").textContent = figures(this.#offers.find(({ name }) => name === model));
  }

  /** After a model has failed to load. */
  revert() {
    this.#select.value = this.#running;
  }
}

function figures({ size_bytes: bytes, difference, error, drop } = {}) {
  const parts = [];
  if (bytes) parts.push(`${Math.round(bytes / 1000)} KB`);
  if (error != null) parts.push(`mean error ${degrees(error)} (float: ${degrees(error - drop)})`);
  if (difference != null) parts.push(`${degrees(difference)} from the float model's angles`);
  return parts.length ? `${parts.join(", ")}.` : "";
}
