// Encodes off the main thread, where a browser would do it only when the page is idle.

const QUALITY = 0.88;
const canvas = new OffscreenCanvas(1, 1);
const context = canvas.getContext("2d", { alpha: false, willReadFrequently: true });

onmessage = async ({ data: { bitmap, width, height }, ports: [reply] }) => {
  try {
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.fillRect(0, 0, width, height);
    context.imageSmoothingQuality = "medium";
    context.drawImage(bitmap, 0, 0, width, height);
    const blob = await canvas.convertToBlob({ type: "image/jpeg", quality: QUALITY });
    const image = await blob.arrayBuffer();
    reply.postMessage({ image }, [image]);
  } catch (error) {
    reply.postMessage({ error: error.message });
  } finally {
    bitmap.close();
  }
};
