// Sliders that are bound to keys of the scene.

import { degrees, slider } from "../controls.js";
import { pitch } from "../scene.js";
import { edit, state } from "../store.js";

const setKey = (field) => (value, gesture) => edit((scene) => Object.assign(scene, { [field]: value }), gesture);

export function sceneSlider(label, field, usual, range, look) {
  return slider(label, state.scene[field] ?? usual, range, setKey(field), look);
}

/** For a key inside one of the scene's, such as the wind's speed. */
export function groupSlider(label, group, field, usual, range, look) {
  const onpick = (value, gesture) => edit((scene) => Object.assign(scene[group], { [field]: value }), gesture);
  return slider(label, state.scene[group][field] ?? usual, range, onpick, look);
}

export function viewSlider() {
  return slider("The camera looks down", pitch(), [0, 90, 1], setKey("view"), {
    format: degrees,
    ends: ["Level", "Overhead"],
  });
}
