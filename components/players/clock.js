// One hidden video holds all the panels side by side, so they cannot fall out of step.
import { make } from "./make.js";

/** Fires "frame" when another picture is ready, and "state" when it loads, starts or stops. */
export class Clock extends EventTarget {
  video = make("video", { muted: true, loop: true, playsInline: true, preload: "auto" });
  frame = 0;
  frames = 1;
  fps = 30;
  #address = null;

  constructor() {
    super();
    const presented = (_, { mediaTime }) => {
      this.#reach(Math.round(mediaTime * this.fps));
      this.video.requestVideoFrameCallback(presented);
    };
    this.video.requestVideoFrameCallback(presented);
    for (const name of ["seeked", "loadeddata"]) {
      this.video.addEventListener(name, () => this.#reach(Math.floor(this.video.currentTime * this.fps + 1e-3)));
    }
    for (const name of ["play", "pause", "loadeddata"]) {
      this.video.addEventListener(name, () => this.dispatchEvent(new Event("state")));
    }
  }

  get playing() {
    return !this.video.paused;
  }

  get ready() {
    return this.video.readyState >= this.video.HAVE_CURRENT_DATA;
  }

  load(show) {
    if (!show) this.video.pause();
    if (!show || show.video === this.#address) return;
    Object.assign(this, { frames: show.frames, fps: show.fps, frame: 0 });
    this.#address = show.video;
    this.video.src = new URL(show.video, document.baseURI);
  }

  toggle() {
    if (this.playing) this.video.pause();
    else this.video.play().catch(() => {}); // A pause or a new video may overtake it.
  }

  seek(frame) {
    this.video.pause();
    // The middle of the frame, since rounding could take its start for the frame before.
    this.video.currentTime = (frame + 0.5) / this.fps;
  }

  #reach(frame) {
    this.frame = Math.min(frame, this.frames - 1);
    this.dispatchEvent(new Event("frame"));
  }
}
