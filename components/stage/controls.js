// Labelled controls for the panels.

import { h } from "./dom.js";
import { clamp } from "./geometry.js";
import { icon } from "./icons.js";
import { endGesture } from "./store.js";

export const capitalised = (word) => word.charAt(0).toUpperCase() + word.slice(1);
export const percent = (share) => `${Math.round(share * 100)}%`;
export const degrees = (angle) => `${Math.round(angle)}°`;
export const seconds = (time) => `${time.toFixed(2)} s`;
export const significant = (value) => Number(value.toPrecision(3));

export function button(label, onclick, { symbol, ...props } = {}) {
  return h("button.button", { onclick, ...props }, symbol && icon(symbol), label);
}

export function iconButton(symbol, label, onclick, props) {
  return h("button.icon-button", { onclick, title: label, "aria-label": label, ...props }, icon(symbol));
}

export const section = (title, ...children) => h("section.section", { key: title }, h("h3", {}, title), children);
export const note = (text) => h("p.note", {}, text);
export const row = (...children) => h("div.row", {}, children);

export function folded(title, ...children) {
  return h("details.section", { key: title }, h("summary", {}, title), h("div.stack", {}, children));
}

/** One of a few `options`, which map values to labels. */
export function segments(label, options, value, onpick) {
  const segment = ([option, text]) =>
    h("button", { type: "button", "aria-pressed": option === String(value), onclick: () => onpick(option) }, text);
  return h("div.segments", { role: "group", "aria-label": label }, Object.entries(options).map(segment));
}

export function dropdown(label, options, value, onpick, { barred = [] } = {}) {
  const entry = ([option, text]) => h("option", { value: option, disabled: barred.includes(option) }, text);
  const entries = Object.entries(options).map(entry);
  const props = { "aria-label": label, value: String(value), onchange: (event) => onpick(event.target.value) };
  return h("label.field", {}, h("span", {}, label), h("select", props, entries));
}

export function toggle(label, checked, onpick, props) {
  const onchange = (event) => onpick(event.target.checked);
  return h(
    "label.field",
    {},
    h("span", {}, label),
    h("input.switch", { type: "checkbox", checked, onchange, ...props }),
  );
}

/** A `bare` one shows its label only while it is empty. */
export function textField(label, value, onpick, { bare = false, ...props } = {}) {
  const onchange = onpick && (({ target }) => onpick(target.value));
  const input = { type: "text", "aria-label": label, placeholder: bare && label, maxlength: 2000, value, onchange };
  return h("label.text.grow", {}, !bare && h("span", {}, label), h("input", { ...input, ...props }));
}

export function numberField(label, value, [min, max, step], onpick) {
  const onchange = ({ target }) => {
    const typed = target.valueAsNumber;
    target.value = value; // Until the change comes back through the state, if it does.
    if (Number.isFinite(typed)) onpick(clamp(typed, min, max));
  };
  return h("label.field", {}, h("span", {}, label), h("input", { type: "number", min, max, step, value, onchange }));
}

/**
 * `onpick` gets the value and a gesture for `edit`, so that one drag undoes as one. `ends` name the two extremes.
 * Without a `step`, a range that spans powers of ten is logarithmic, or nearly so if it starts at 0.
 */
export function slider(label, value, [least, most, step], onpick, { format = significant, ends } = {}) {
  const offset = least > 0 ? 0 : most / 100;
  const logarithmic = !step && (least > 0 ? most / least >= 20 : most > 2);
  const spread = (number) => (logarithmic ? Math.log(number + offset) : number);
  const gather = (place) => (logarithmic ? Math.exp(place) - offset : place);
  const [from, to] = [spread(least), spread(most)];
  const steps = step ? Math.round((most - least) / step) : 100;
  const share = (spread(clamp(value, least, most)) - from) / (to - from);
  const oninput = ({ target: { valueAsNumber: place } }) => {
    const picked = place ? gather(from + (place / steps) * (to - from)) : least;
    onpick(clamp(Number(picked.toPrecision(step ? 8 : 3)), least, most), label);
  };
  const text = String(format(value));
  const input = { type: "range", min: 0, max: steps, value: Math.round(share * steps), oninput, onchange: endGesture };
  return h(
    "label.slider",
    { key: label },
    h("span", {}, label),
    h("span.value", {}, text),
    h("input", { ...input, "aria-label": label, "aria-valuetext": text, style: `--share:${percent(share)}` }),
    ends?.map((end) => h("small", {}, end)),
  );
}
