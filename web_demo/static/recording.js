// Every result since the page was opened, as CSV rows. They never leave the browser.

const HEADER =
  "source,frame,timestamp,id,yaw,pitch,roll,x1,y1,x2,y2,score,model,recentred,format_version";
const FORMAT_VERSION = 1;
const MAX_ROWS = 1_000_000;
const NO_FACE = Array(9).fill("");

/** With "./" in front, a spreadsheet sees no formula in a name. */
function textCell(name) {
  const text = /^\s*[=+\-@]/.test(name) ? `./${name}` : name;
  return `"${text.replaceAll('"', '""')}"`;
}

export class Recording {
  #rows = [];

  get isFull() {
    return this.#rows.length >= MAX_ROWS;
  }

  /** `width` is the source's own, since the frame that was sent may have been smaller. */
  add(result, sourceName, width) {
    if (this.isFull) return;
    const scale = width / result.width;
    const faces = result.faces.map(({ id, yaw, pitch, roll, box, score }) => {
      return [id, yaw, pitch, roll, ...box.map((value) => (value * scale).toFixed(2)), score];
    });
    const start = [textCell(sourceName), result.sequence, result.timestamp?.toFixed(4)];
    const end = [textCell(result.model), result.recentred ? 1 : 0, FORMAT_VERSION];
    for (const cells of faces.length ? faces : [NO_FACE]) {
      this.#rows.push([...start, ...cells, ...end].join(","));
    }
  }

  download() {
    const text = `\uFEFF${HEADER}\r\n${this.#rows.join("\r\n")}\r\n`;
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
    link.download = "head-poses.csv";
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  }
}
