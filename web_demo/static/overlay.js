// Parts, boxes, ids and axes over the picture, which is fitted into the canvas and may be mirrored.

import { blank, strokeLine } from "./canvas.js";
import { partsPicture } from "./parts.js";

// The head's x, y and -z: to the side, through the chin, and where the face looks.
const AXES = [
  { column: 0, sign: 1, colour: "#f04444" },
  { column: 1, sign: 1, colour: "#28c83c" },
  { column: 2, sign: -1, colour: "#3c8cff" },
];

export class Overlay {
  #canvas;
  #shown = null;

  constructor(canvas) {
    this.#canvas = canvas;
    new ResizeObserver(() => this.#draw()).observe(canvas);
  }

  show(result, mainFace, mirrored) {
    this.#shown = { result, mainFace, mirrored };
    this.#draw();
  }

  clear() {
    this.#shown = null;
    this.#draw();
  }

  #draw() {
    const { context, width, height } = blank(this.#canvas);
    if (!this.#shown) return;
    const { result, mainFace, mirrored } = this.#shown;
    const scale = Math.min(width / result.width, height / result.height);
    const flip = mirrored ? -1 : 1;
    context.save();
    context.translate(width / 2, height / 2);
    context.scale(flip * scale, scale);
    context.translate(-result.width / 2, -result.height / 2);
    context.beginPath();
    context.rect(0, 0, result.width, result.height);
    context.clip();
    for (const face of result.parts?.faces ?? []) {
      const [x1, y1, x2, y2] = face.square;
      context.drawImage(partsPicture(face, result.parts.classes), x1, y1, x2 - x1, y2 - y1);
    }
    context.restore();
    for (const face of result.faces) {
      const [x1, y1, x2, y2] = face.box;
      const x = width / 2 + (flip * scale * (x1 + x2 - result.width)) / 2;
      const y = height / 2 + (scale * (y1 + y2 - result.height)) / 2;
      const [across, down] = [scale * (x2 - x1), scale * (y2 - y1)];
      drawBox(context, [x - across / 2, y - down / 2, across, down], face.id, face === mainFace);
      drawAxes(context, [x, y], Math.max(across, down) / 2, face.image_rotation, flip);
    }
  }
}

function drawBox(context, [left, top, width, height], id, isMain) {
  context.beginPath();
  context.roundRect(left, top, width, height, Math.min(width / 10, 14));
  context.strokeStyle = "rgb(0 0 0 / 30%)";
  context.lineWidth = 4;
  context.stroke();
  context.strokeStyle = context.fillStyle = isMain ? "#fff" : "rgb(255 255 255 / 60%)";
  context.lineWidth = isMain ? 2 : 1.5;
  context.stroke();
  if (id === null) return;
  context.font = "600 13px system-ui, sans-serif";
  context.textBaseline = "middle";
  const [x, y] = [Math.max(left, 2), Math.max(top - 25, 2)];
  context.beginPath();
  context.roundRect(x, y, context.measureText(`#${id}`).width + 14, 20, 6);
  context.fill();
  context.fillStyle = "#11151c";
  context.fillText(`#${id}`, x + 7, y + 11);
}

function drawAxes(context, [x, y], length, rotation, flip) {
  const tips = AXES.map(({ column, sign, colour }) => ({
    colour,
    tip: rotation.map((row) => sign * row[column]),
  }));
  // The farthest first, so that the nearest lies on top.
  for (const { colour, tip } of tips.sort((first, second) => second.tip[2] - first.tip[2])) {
    const end = [x + flip * tip[0] * length, y + tip[1] * length];
    context.lineWidth = Math.min(Math.max(length / 22, 2), 6);
    context.strokeStyle = context.fillStyle = colour;
    strokeLine(context, [x, y], end);
    context.beginPath();
    context.arc(...end, context.lineWidth, 0, 2 * Math.PI);
    context.fill();
  }
}
