// Views are functions from the state to descriptions of elements. `patch` makes the page match them.

const SVG = "http://www.w3.org/2000/svg";
const LIVE_PROPERTIES = new Set(["value", "checked"]);
const described = new WeakMap();

/** Describes an element: `h("button.small", { onclick }, "Undo")`. `key` gives it an identity. */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  const className = [...classes, props?.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: className || null }, children };
}

/** Elements are kept where they can be, so that focus and drags survive. A false child keeps its place empty. */
export function patch(parent, children) {
  const wanted = children.flat(Number.POSITIVE_INFINITY);
  wanted.forEach((child, index) => {
    const description = child?.tag ? child : { text: child || child === 0 ? String(child) : "" };
    let node = parent.childNodes[index];
    const old = described.get(node);
    if (!old || old.tag !== description.tag || old.props?.key !== description.props?.key) {
      const fresh = create(description.tag, parent);
      if (node) node.replaceWith(fresh);
      else parent.append(fresh);
      node = fresh;
    }
    update(node, description);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function create(tag, parent) {
  if (!tag) return document.createTextNode("");
  return tag === "svg" || (parent.namespaceURI === SVG && parent.localName !== "foreignObject")
    ? document.createElementNS(SVG, tag)
    : document.createElement(tag);
}

function update(node, description) {
  const old = described.get(node);
  described.set(node, description);
  if (!description.tag) {
    if (old?.text !== description.text) node.data = description.text;
    return;
  }
  patch(node, description.children); // First, since a list's value needs its options.
  const [before, after] = [old?.props ?? {}, description.props];
  for (const name of Object.keys({ ...after, ...before })) {
    if (before[name] !== after[name]) assign(node, name, after[name]);
  }
  if (!old) after.mounted?.(node);
}

function assign(node, name, value) {
  if (name === "key" || name === "mounted") return;
  if (name.startsWith("on") || LIVE_PROPERTIES.has(name)) node[name] = value ?? null;
  else if (name.startsWith("aria-") && typeof value === "boolean") node.setAttribute(name, value);
  else if (value === false || value === null || value === undefined) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? "" : value);
}

/**
 * Follows the pointer of a `pointerdown` event. `move` is called once it has really moved, and then `end`;
 * otherwise `tap`. A second finger, or the system, may `abandon` it.
 */
export function follow(down, { move, end, tap, abandon }) {
  const watching = new AbortController();
  const slop = down.pointerType === "touch" ? 8 : 3;
  let moved = false;
  const listen = (type, handler) => window.addEventListener(type, handler, { signal: watching.signal, capture: true });
  const stop = (callback, event) => {
    watching.abort();
    callback?.(event);
  };
  listen("pointermove", (event) => {
    if (event.pointerId !== down.pointerId) return;
    moved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > slop;
    if (moved) move?.(event);
  });
  listen("pointerup", (event) => event.pointerId === down.pointerId && stop(moved ? end : tap, event));
  listen("pointercancel", (event) => stop(abandon, event));
  listen("pointerdown", (event) => stop(abandon, event));
}
