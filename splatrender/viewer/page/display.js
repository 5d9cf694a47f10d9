// Keeps the canvas up to date: small drafts while things move, and the final picture once they rest.

const DRAFT_MS = 45; // the time that a draft should take, to draw and to send
const REST_MS = 150;
const LONGEST_REST_MS = 1200;
const LONGEST_UNASKED_MS = 2000; // a slower final picture would hold up the next move, so it waits to be asked for
const HEIGHTS = [135, 180, 270, 360, 540, 720, 1080, 1440, 2160];

export class Display {
  #level = 2; // in HEIGHTS
  #version = 0; // counts the changes of subject
  #requested = 0;
  #inFlight = 0;
  #mostInFlight = 1;
  #sharpMs = 0;
  #restTimer;
  #painted = Promise.resolve();
  #subject;

  // `latency` is the round trip of a request that does no work, in ms.
  constructor(canvas, ask, { latency, onShown, onError }) {
    Object.assign(this, { canvas, ask, latency, onShown, onError });
  }

  // The subject is {camera} or {frame}. If several come while the server is busy, only the last is drawn.
  show(subject) {
    this.#subject = subject;
    this.#version++;
    this.canvas.dataset.quality = "draft";
    clearTimeout(this.#restTimer);
    this.#draft();
  }

  finish() {
    return this.#draw({ quality: "final" });
  }

  async #draft() {
    if (this.#requested === this.#version || this.#inFlight >= this.#mostInFlight) return;
    const version = (this.#requested = this.#version);
    const began = performance.now();
    const level = this.#level;
    const reply = await this.#draw({ quality: "draft", height: HEIGHTS[level] });
    if (!reply) return;
    const cost = Math.max(reply.milliseconds, (performance.now() - began - this.latency) / this.#mostInFlight);
    const fillsScreen = HEIGHTS[level] >= this.canvas.clientHeight * devicePixelRatio;
    if (cost > DRAFT_MS) this.#level = Math.max(0, level - (cost > 4 * DRAFT_MS ? 2 : 1));
    else if (cost < DRAFT_MS / 2.5 && !fillsScreen) this.#level = Math.min(HEIGHTS.length - 1, level + 1);
    // A second request in flight hides the time in a tunnel, but would double the lag of a slow adapter.
    this.#mostInFlight = reply.milliseconds < this.latency ? 2 : 1;
    // A sharp picture holds up the next move, so the slower it is, the longer the camera must rest first.
    const rest = Math.min(REST_MS + this.#sharpMs, LONGEST_REST_MS);
    if (version === this.#version) this.#restTimer = setTimeout(() => this.#refine(version), rest);
  }

  async #refine(version) {
    const reply = await this.#draw({ quality: "sharp" });
    this.#sharpMs = reply?.milliseconds ?? 0;
    if (reply?.quality === "sharp" && !reply.waitsToBeAsked && version === this.#version) this.finish();
  }

  async #draw(how) {
    const [subject, version] = [this.#subject, this.#version];
    this.#inFlight++;
    const reply = await this.ask("draw", { ...subject, ...how }).catch(this.onError);
    this.#inFlight--;
    queueMicrotask(() => this.#draft());
    if (!reply) return null;
    reply.waitsToBeAsked = reply.quality === "sharp" && reply.samples * reply.drawing > LONGEST_UNASKED_MS;
    const decoded = createImageBitmap(reply.picture, { colorSpaceConversion: "none" });
    this.#painted = this.#painted.then(async () => {
      const bitmap = await decoded;
      const { canvas } = this;
      if (canvas.width !== bitmap.width || canvas.height !== bitmap.height) {
        Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
      }
      canvas.getContext("2d").drawImage(bitmap, 0, 0);
      bitmap.close();
      if (version === this.#version) canvas.dataset.quality = reply.quality;
      this.onShown(reply, subject, version === this.#version);
    }).catch(this.onError);
    return reply;
  }
}
