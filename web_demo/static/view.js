// Shows a source and its results: the stage, the numbers, the plot and the recording.

import { element } from "./dom.js";
import { notify } from "./notices.js";
import { Overlay } from "./overlay.js";
import { Plot } from "./plot.js";
import { Readout } from "./readout.js";
import { Recording } from "./recording.js";

export class View {
  readout = new Readout();
  recording = new Recording();
  #overlay = new Overlay(element("overlay"));
  #plot = new Plot(element("plot"));
  #source = null;

  /** `source` has a `name`, the `picture` element and `mirrored`. Null shows the welcome. */
  showSource(source) {
    this.#source = source;
    for (const id of ["video", "photo"]) element(id).hidden = source?.picture !== element(id);
    element("welcome").hidden = Boolean(source);
    element("stop").disabled = !source;
    element("stage").classList.toggle("mirrored", Boolean(source?.mirrored));
    this.#plot.clear();
    this.clearResult();
    this.fitStage();
  }

  fitStage() {
    const [width, height] = this.#size();
    element("stage").style.setProperty("--shape", width ? `${width} / ${height}` : "4 / 3");
  }

  showResult(result) {
    const face = this.readout.show(result);
    this.#overlay.show(result, face, this.#source.mirrored);
    this.#plot.add(face, result.model);
    this.hint(face ? "" : "No face found");
    this.recording.add(result, this.#source.name, this.#size()[0]);
    element("download").disabled = false;
    if (this.recording.isFull) notify("recording", "recordingFull");
  }

  clearResult() {
    this.readout.clear();
    this.#overlay.clear();
    this.hint("");
  }

  hint(text) {
    if (element("hint").textContent !== text) element("hint").textContent = text;
  }

  #size() {
    const picture = this.#source?.picture;
    return [picture?.videoWidth ?? picture?.width, picture?.videoHeight ?? picture?.height];
  }
}
