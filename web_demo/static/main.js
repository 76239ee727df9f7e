// Wires the controls to a source: a camera, a video or a photo.

import { fetchInfo } from "./api.js";
import { element } from "./dom.js";
import { closeCamera, isVideo, listCameras, openCamera, play, release } from "./media.js";
import { ModelPicker } from "./model-picker.js";
import { cameraCause, dismiss, notify } from "./notices.js";
import { PhotoRun } from "./photo-run.js";
import { StreamRun } from "./stream-run.js";
import { View } from "./view.js";

const INFO_RETRY_MS = 2000;

const [video, photo, cameras] = ["video", "photo", "camera"].map(element);
const view = new View();
const picker = new ModelPicker(() => run?.applySettings());
let run = null;
let generation = 0;

/** Ends the source. Returns a check of whether no other has been asked for since. */
function stop() {
  run?.stop();
  run = null;
  release(video);
  photo.width = photo.height = 0;
  view.showSource(null);
  element("smoothing").disabled = false;
  ["source", "frame", "model"].forEach(dismiss);
  const mine = ++generation;
  return () => mine === generation;
}

function fail(cause) {
  stop();
  notify("source", cause);
}

async function startCamera() {
  const isCurrent = stop();
  if (!navigator.mediaDevices) return fail("insecure");
  view.hint("Waiting for the camera…");
  try {
    const stream = await openCamera(cameras.value);
    if (!isCurrent()) return closeCamera(stream);
    const [track] = stream.getVideoTracks();
    track.onended = () => isCurrent() && fail("cameraEnded");
    video.controls = false;
    await play(video, stream);
    if (!isCurrent()) return;
    const { deviceId, facingMode } = track.getSettings();
    const hadFocus = document.activeElement === element("start");
    view.showSource({ name: "camera", picture: video, mirrored: facingMode !== "environment" });
    run = new StreamRun(video, true, view, picker);
    if (hadFocus) element("stop").focus({ preventScroll: true });
    await offerCameras(deviceId);
  } catch (error) {
    if (!isCurrent()) return;
    fail(cameraCause(error));
    cameras.selectedIndex = 0;
  }
}

async function offerCameras(chosen = cameras.value) {
  const devices = await listCameras();
  const label = (device, index) => device.label || `Camera ${index + 1}`;
  cameras.replaceChildren(...devices.map((each, at) => new Option(label(each, at), each.deviceId)));
  cameras.value = chosen;
  element("camera-field").hidden = !devices.length;
}

async function openFile(file) {
  const isCurrent = stop();
  try {
    if (isVideo(file)) {
      video.controls = true;
      await play(video, file);
      if (!isCurrent()) return;
      video.onerror = () => notify("source", "badVideo");
      view.showSource({ name: file.name, picture: video, mirrored: false });
      run = new StreamRun(video, false, view, picker);
    } else {
      const bitmap = await createImageBitmap(file);
      if (!isCurrent()) return;
      Object.assign(photo, { width: bitmap.width, height: bitmap.height });
      photo.getContext("2d").drawImage(bitmap, 0, 0);
      bitmap.close();
      view.showSource({ name: file.name, picture: photo, mirrored: false });
      element("smoothing").disabled = true;
      run = new PhotoRun(file, photo, view, picker);
      if (file.type === "image/gif") notify("source", "gif");
    }
  } catch {
    if (isCurrent()) fail(isVideo(file) ? "badVideo" : "badPhoto");
  }
}

async function loadInfo() {
  try {
    picker.offer(await fetchInfo());
    dismiss("connection");
  } catch ({ code, message }) {
    notify("connection", code, message);
    setTimeout(loadInfo, INFO_RETRY_MS);
  }
}

element("start").onclick = element("use-camera").onclick = cameras.onchange = startCamera;
element("stop").onclick = () => {
  stop();
  element("start").focus();
};
element("recenter").onclick = () => run.recenter();
element("clear-zero").onclick = () => run.clearZero();
element("smoothing").onchange = element("parts").onchange = () => run?.applySettings();
element("download").onclick = () => view.recording.download();
element("open").onclick = () => element("file").click();
element("file").onchange = ({ target }) => {
  if (target.files.length) openFile(target.files[0]);
  target.value = "";
};
video.onresize = () => view.fitStage();
navigator.mediaDevices?.addEventListener("devicechange", () => offerCameras());

document.ondragover = (event) => {
  event.preventDefault();
  element("stage").classList.add("dropping");
};
document.ondragleave = () => element("stage").classList.remove("dropping");
document.ondrop = (event) => {
  event.preventDefault();
  element("stage").classList.remove("dropping");
  if (event.dataTransfer.files.length) openFile(event.dataTransfer.files[0]);
};

if (!(window.OffscreenCanvas && video.requestVideoFrameCallback)) notify("browser", "oldBrowser");
if (!navigator.mediaDevices) notify("source", "insecure");
loadInfo();
