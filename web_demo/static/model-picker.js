// The list of models, the figures from their report, and the backend that runs the chosen one.

import { address, loadModel } from "./api.js";
import { element } from "./dom.js";
import { dismiss, notify } from "./notices.js";

const degrees = (value) => `${value.toFixed(2)}°`;

export class ModelPicker {
  #select = element("model");
  #offers = [];
  #onChange;
  /** The model to ask for. It changes only once the server has the new one ready. */
  chosen = "";

  constructor(onChange) {
    this.#onChange = onChange;
    this.#select.onchange = () => this.#switchTo(this.#select.value);
  }

  /** Keeps the choice, if this server has that model too. */
  offer(info) {
    const names = info.models.map(({ name }) => name);
    if (!names.includes(this.chosen)) this.chosen = info.model;
    if (names.join("/") !== this.#offers.map(({ name }) => name).join("/")) {
      this.#select.replaceChildren(...names.map((name) => new Option(name, name)));
      this.#select.value = this.chosen;
    }
    this.#offers = info.models;
    this.#select.disabled = names.length < 2;
    element("report").hidden = !info.report;
    element("report").href = address("report");
    if (this.chosen === info.model) this.showRunning(info);
  }

  showRunning({ model, backend, fallback }) {
    element("backend").textContent = backend;
    element("fallback").textContent = fallback ? `Not on a GPU: ${fallback}.` : "";
    if (model === this.#select.value) this.#showFigures();
  }

  #showFigures() {
    element("figures").textContent = figures(this.#offers.find(({ name }) => name === this.chosen));
  }

  async #switchTo(name) {
    dismiss("model");
    element("figures").textContent = `Loading ${name}…`;
    const answer = await loadModel(name).catch((refusal) => refusal);
    if (name !== this.#select.value) return;
    if (answer instanceof Error) {
      this.#select.value = this.chosen;
      this.#showFigures();
      return notify("model", "modelFailed", `${name} did not load: ${answer.message}`);
    }
    this.chosen = name;
    this.showRunning(answer);
    this.#onChange();
  }
}

function figures({ size_bytes: bytes, difference, error, drop } = {}) {
  const parts = [];
  if (bytes) parts.push(`${Math.round(bytes / 1000)} KB`);
  if (error != null) parts.push(`mean error ${degrees(error)} (float: ${degrees(error - drop)})`);
  if (difference != null) parts.push(`${degrees(difference)} from the float model's angles`);
  return parts.length ? `${parts.join(", ")}.` : "";
}
