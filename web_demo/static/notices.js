// What went wrong, and the way out. Each topic shows one notice at a time.

import { element } from "./dom.js";

const USE_A_FILE = "or open a photo or a video instead.";

const TEXTS = {
  denied: [
    "Permission for the camera was denied.",
    "Allow it with the icon in the address bar, or in the system's privacy settings, and start again.",
  ],
  noCamera: ["No camera was found.", `Connect one and start again, ${USE_A_FILE}`],
  cameraInUse: [
    "The camera could not start.",
    `Another program may be using it. Close that and start again, ${USE_A_FILE}`,
  ],
  cameraEnded: ["The camera stopped.", "It was unplugged or its permission ended. Start it again."],
  insecure: [
    "This address is not secure, so the browser hides the camera.",
    `Restart the demo with --tls and open its https address, ${USE_A_FILE}`,
  ],
  oldBrowser: ["This browser is too old for the demo.", "Update it, or use another one."],
  busy: ["The server is busy.", "It has all the clients that it takes. This page tries again by itself."],
  unreachable: [
    "The connection to the server is lost.",
    "Reconnecting… Check that sdk demo still runs and that this device is on its network.",
  ],
  token: [
    "The server no longer takes this page's token.",
    "It was restarted. Open the address that it printed.",
  ],
  photoFailed: ["The photo got no answer.", "Open it again when the server is free and running."],
  badPhoto: ["This file is no photo that the browser can show.", "Save it as JPEG or PNG."],
  badVideo: [
    "The browser cannot play this video.",
    "Save it as MP4 (H.264) or WebM, or give it to sdk predict.",
  ],
  gif: ["Only the first frame of a GIF is used.", "To track an animation, save it as MP4 or WebM."],
  recordingFull: [
    "The recording has reached a million rows and has stopped.",
    "Download it, and reload the page to start another.",
  ],
};

// For causes that the server words.
const WAYS_OUT = {
  modelFailed: "Choose another model, or export this one again.",
  bad_image: "Save it as JPEG or PNG.",
  timeout: "Try a smaller photo, or a better connection.",
};

const CAMERA_ERRORS = {
  NotAllowedError: "denied",
  SecurityError: "denied",
  NotFoundError: "noCamera",
  OverconstrainedError: "noCamera",
};

const shown = new Map();

export const cameraCause = (error) => CAMERA_ERRORS[error.name] ?? "cameraInUse";

/** A `cause` without a text of its own is explained by the server's `message`. */
export function notify(topic, cause, message = cause) {
  const [title, wayOut] = TEXTS[cause] ?? [`${message}.`.replace(/^the/, "The"), WAYS_OUT[cause] ?? ""];
  if (shown.get(topic)?.textContent === `${title} ${wayOut}`) return;
  dismiss(topic);
  const notice = Object.assign(document.createElement("p"), { className: "notice" });
  notice.append(Object.assign(document.createElement("strong"), { textContent: title }), ` ${wayOut}`);
  element("notices").append(notice);
  notice.scrollIntoView({ block: "nearest" });
  shown.set(topic, notice);
}

export function dismiss(topic) {
  shown.get(topic)?.remove();
  shown.delete(topic);
}
