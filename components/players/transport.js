// The play button, the one scrubber, and the switches for what is drawn over the videos.
import { make } from "./make.js";

export function transport(clock, layers, paint) {
  const play = make("button", { className: "play", textContent: "Play", onclick: () => clock.toggle() });
  const scrubber = make("input", { type: "range", min: 0, value: 0, ariaLabel: "Frame" });
  const counter = make("output");
  const speed = make("select", { ariaLabel: "Speed" }, ...[1, 0.5, 0.25].map((rate) => new Option(`${rate}×`, rate)));
  scrubber.oninput = () => clock.seek(scrubber.valueAsNumber);
  scrubber.onkeydown = (event) => {
    if (event.key === " ") clock.toggle();
    if (event.key === " ") event.preventDefault();
  };
  speed.onchange = () => {
    clock.video.defaultPlaybackRate = clock.video.playbackRate = Number(speed.value);
  };
  clock.addEventListener("frame", () => {
    scrubber.max = clock.frames - 1;
    if (!clock.video.seeking) scrubber.value = clock.frame;
    counter.value = `${clock.frame + 1} / ${clock.frames}`;
  });
  clock.addEventListener("state", () => {
    play.textContent = clock.playing ? "Pause" : "Play";
  });

  function toggle(layer, title) {
    const box = make("input", { type: "checkbox", checked: layers[layer] });
    box.onchange = () => {
      layers[layer] = box.checked;
      paint();
    };
    return make("label", {}, box, make("i", { className: layer }), title);
  }
  const switches = [toggle("wanted", "Reference"), toggle("tracked", "Tracked")];
  return make("div", { className: "transport" }, play, scrubber, counter, speed, ...switches);
}
