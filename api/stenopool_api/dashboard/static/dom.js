// Building and updating elements. A string only ever becomes a text node or an attribute.

const SVG = "http://www.w3.org/2000/svg";
const SVG_TAGS = new Set(["svg", "rect", "line", "path", "title"]);
const HANDLERS = ["onclick", "oninput", "onchange", "onsubmit"];

/** `h("a.quiet", {href}, "text")`. Attributes and children that are null, undefined or false are left out. */
export function h(name, ...rest) {
  const [tag, ...classes] = name.split(".");
  const element = SVG_TAGS.has(tag) ? document.createElementNS(SVG, tag) : document.createElement(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(attributes).filter(([, value]) => given(value))) {
    if (key.startsWith("on")) element[key] = value;
    else element.setAttribute(key, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  element.append(...rest.flat(Infinity).filter(given));
  return element;
}

/** Give `parent` these children, changing only what differs, so that focus and selections survive. */
export function show(parent, ...children) {
  patchChildren(parent, h("div", ...children.flat(Infinity).filter(given)));
}

function given(value) {
  return value !== null && value !== undefined && value !== false;
}

function patchChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  const keys = new Set(wanted.map(keyOf));
  for (const node of [...old.childNodes]) if (keyOf(node) && !keys.has(keyOf(node))) node.remove();
  let place = old.firstChild;
  for (const node of wanted) {
    if (place?.nodeName === node.nodeName && keyOf(place) === keyOf(node)) {
      patch(place, node);
      place = place.nextSibling;
    } else {
      const stale = place && !keyOf(place) && !keyOf(node) ? place : null;
      old.insertBefore(node, place);
      place = stale ? place.nextSibling : place;
      stale?.remove();
    }
  }
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

function keyOf(node) {
  return node.dataset?.key;
}

function patch(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes)
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const name of HANDLERS) old[name] = fresh[name];
  patchChildren(old, fresh);
}
