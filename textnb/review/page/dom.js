// Building the page. Strings only ever become text nodes, so a document cannot become markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `kind` is a tag with any classes, such as "p.quiet". */
export function make(kind, properties, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

export function onSubmit(id, act) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    act(event);
  });
}

/** A user's text, kept from turning the words around it. */
export const own = (text) => make("bdi", {}, text);
export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const empty = (title, advice) => make("div.empty", {}, make("h2", {}, title), make("p", {}, advice));

export function waiting(stage, share = null) {
  const bar = make("progress", share === null ? { ariaLabel: stage } : { ariaLabel: stage, value: share });
  return make("div.empty", {}, make("p", {}, `${stage}…`), bar);
}
