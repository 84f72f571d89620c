// Each label's telling words, and those that the person gave or struck out.

import { byId, count, empty, fill, make, onSubmit, own, waiting } from "./dom.js";
import { askNewName } from "./rename.js";
import { call } from "./server.js";

export async function openWords() {
  fill(byId("effect"));
  fill(byId("word-lists"), waiting("Learning your answers"));
  const reply = await call("words");
  if (reply.result) draw(reply.result);
  else fill(byId("word-lists"), empty("The words cannot be shown", "See the message below, then reload the page."));
}

function draw({ labels, struck }) {
  const chosen = byId("word-label").value;
  fill(byId("word-label"), labels.map(({ name }) => make("option", { value: name, selected: name === chosen }, name)));
  byId("give").disabled = !labels.length;
  const freed = (word, kind) => chip(word, kind, ["×", "Take back", {}]);
  const lists = labels.map(({ name, given, telling }) => {
    const chips = [
      ...given.map((word) => freed(word, ".given")),
      ...telling.map((word) => chip(word, "", ["+", `Give to ${name}`, { label: name }], ["×", "Strike out", { struck: true }])),
    ];
    const rename = async () => (await askNewName(name)) && openWords();
    return list(make("button.plain", { onclick: rename, title: "Rename" }, own(name)), chips);
  });
  fill(
    byId("word-lists"),
    lists.length ? lists : empty("No labels yet", "Name some under Label, then give each a few words here."),
    struck.length > 0 && list("Struck out", struck.map((word) => freed(word, ".struck"))),
  );
}

function list(title, chips) {
  const advice = make("p.quiet", {}, "No words yet. Give it one above, or label some documents.");
  return make("div.panel", {}, make("h2", {}, title), chips.length ? make("div.chips", {}, chips) : advice);
}

function chip(word, kind, ...actions) {
  const button = ([sign, title, change]) => make("button", { title, ariaLabel: `${title}: ${word}`, onclick: () => setWord(word, change) }, sign);
  return make(`span.chip${kind}`, {}, own(word), actions.map(button));
}

async function setWord(word, { label = null, struck = false }) {
  const buttons = () => [...byId("word-lists").querySelectorAll("button")];
  const focused = buttons().indexOf(document.activeElement);
  fill(byId("effect"), "Learning…");
  const { result } = await call("word", { word, label, struck });
  fill(byId("effect"), result && effect(word, label, result.effect));
  if (!result) return;
  draw(result);
  buttons()[focused]?.focus();
  if (byId("word").value === word) byId("word").value = "";
}

function effect(word, label, { documents, changed, before, after }) {
  if (!documents) return ["Saved, but no unlabelled document holds “", own(word), "”."];
  const opening = [`Of ${count(documents, "unlabelled document")} with “`, own(word), "”, "];
  if (!label) return [opening, `${changed} changed label.`];
  return [opening, make("b", {}, after), " now go to ", own(label), `; before, ${before} did.`];
}

onSubmit("word-form", ({ submitter }) =>
  setWord(byId("word").value, submitter === byId("strike") ? { struck: true } : { label: byId("word-label").value }),
);
