// One document, with its words coloured by evidence.

import { fill, make, number, own } from "./dom.js";
import { call } from "./server.js";

const WHY = {
  model: "Picked as most useful",
  explore: "At random, so that no label is missed",
  search: "Found by your search",
  random: "Random sample",
};
const FAINTEST = 0.08;
const LONG = 500; // characters, from which the type is smaller

export function cardParts(card, query) {
  const sought = query.toLowerCase().split(/\s+/).filter(Boolean);
  const pairs = card.columns.map(([name, cell]) => make("div", {}, make("dt", {}, own(name)), make("dd", {}, own(cell))));
  return [
    make("div.heading.quiet", {}, make("span", {}, WHY[card.chosen] ?? "Picked"), card.row >= 0 && make("span", {}, `Row ${number(card.row + 1)}`)),
    make("div.fields", { tabIndex: 0, role: "region", ariaLabel: "Document" }, card.fields.map((field) => fieldParts(card, field, sought))),
    pairs.length > 0 && make("dl", {}, pairs),
    card.guess && legend(card.guess.sides),
  ];
}

function fieldParts(card, field, sought) {
  const text = make(field.length > LONG ? "p.text.long" : "p.text", { dir: "auto" }, field.stretches.map(([written, share]) => shaded(written, share, sought)));
  let shown = field.shown;
  const more = make("button", { onclick: showMore });
  function offerMore() {
    more.hidden = shown >= field.length;
    more.textContent = `Show more (${number(field.length - shown)} characters left)`;
  }
  async function showMore() {
    const start = shown;
    const reply = await call("text", { row: card.row, field: field.name, start });
    if (reply.problem || start !== shown) return;
    text.append(reply.result);
    shown += [...reply.result].length;
    offerMore();
  }
  offerMore();
  return [card.fields.length > 1 && make("h3", {}, own(field.name)), text, more];
}

function shaded(written, share, sought = []) {
  const isSought = sought.some((word) => written.toLowerCase().includes(word)) && written.length < 60;
  if (Math.abs(share) < FAINTEST && !isSought) return written;
  const span = make(`span.${share > 0 ? "for" : "against"}${isSought ? ".sought" : ""}`, {});
  span.style.setProperty("--strength", Math.abs(share));
  return fill(span, written);
}

function legend([label, rival]) {
  return make("p.legend.quiet", {}, "Evidence for ", own(shaded(label, 0.8)), " and for ", own(shaded(rival, -0.8)));
}
