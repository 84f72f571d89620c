// Label, Check and Mend: a document on the left, and the labels on the right.

import { cardParts } from "./card.js";
import { byId, count, empty, fill, make, onSubmit, own, percent, waiting } from "./dom.js";
import { askNewName } from "./rename.js";
import { call, complain, review } from "./server.js";

const KEYS = [..."1234567890"];
const MOST_LISTED = 200;

let card = null;
let ticked = new Set(); // with several labels a document
let highlighted = 0; // among the labels that match what is typed
let isBusy = false; // keys are dropped meanwhile, or they would answer a document that was never seen

export async function openDesk() {
  card = null;
  byId("search").hidden = review.view !== "label";
  byId("figures").hidden = review.view !== "check";
  byId("typed").value = "";
  fill(byId("lead"));
  fill(byId("last"));
  fill(byId("card"), waiting(review.view === "mend" ? "Judging each answer by the others" : "Fetching a document"));
  drawLabels();
  await act(review.view === "mend" ? "audit" : "state");
}

export function deskKey(key) {
  const actions = {
    Enter: accept,
    s: () => answer(null),
    u: undo,
    Backspace: undo,
    t: () => byId("typed").focus(),
    "/": () => byId("query").focus(),
    m: () => review.view === "check" && byId("measure").click(),
    Escape: () => review.state.search && search(""),
  };
  const label = matches().find((each) => each.key === key);
  return label ? () => choose(label.name) : actions[key];
}

async function act(action, given = {}) {
  const view = review.view;
  isBusy = true;
  const reply = await call(action, { view, ...given });
  isBusy = false;
  if (view !== review.view) return reply;
  if ("card" in reply) show(reply.card);
  else if (!card) fill(byId("card"), empty("No document", "Start the review again, and open the address that it prints."));
  return reply;
}

function show(next) {
  if (!next || next.row !== card?.row) ticked = new Set(next?.given ?? next?.guess?.labels ?? []);
  card = next;
  byId("card").dataset.row = card?.row ?? "";
  fill(byId("card"), card ? cardParts(card, review.state.search?.query ?? "") : nothingLeft());
  fill(byId("lead"), lead());
  if (!review.state.search && document.activeElement !== byId("query")) byId("query").value = "";
  drawLabels();
}

function nothingLeft() {
  if (review.view === "mend") return empty("Nothing to mend", `${review.state.audit.note} Label more, or go on to Finish.`);
  if (review.view === "check") return empty("No document is left to check", "Measure the model below, or go on to Finish.");
  return empty("Every document has an answer", "Look over the doubtful ones under Mend, or go on to Finish.");
}

function lead() {
  const { search: found, labels, has_model: hasModel, audit } = review.state;
  if (!card) return null;
  if (review.view === "check") return "A random document, with no guess. It measures the model, and is never learnt.";
  if (review.view === "mend") {
    const given = card.given ? ["You said “", own(card.given.join(" + ") || "no label"), "”. "] : "You skipped this checked row. Give it a label. ";
    return [make("b", {}, `${audit.left} to look at. `), given, card.suggestion];
  }
  if (found) return ["Going through matches for “", own(found.query), `”: ${found.left} lined up. `, make("button", { onclick: () => search("") }, "Stop", make("kbd", {}, "Esc"))];
  if (!labels.length) return "Start by naming a label: press t, type it, and press Enter.";
  return hasModel ? null : "The model starts to guess once two labels have a document each.";
}

/** What Enter would answer. */
function proposal() {
  if (!card) return null;
  return review.state.multi_label ? [...ticked] : (card.given ?? card.guess?.labels ?? null);
}

/** The labels as they are listed. A few keep their order, and so their keys; of many, the likeliest come first. */
function matches() {
  const typed = byId("typed").value.trim();
  const chances = new Map(card?.guess?.likeliest);
  const labels = review.state.labels.map((label) => ({ ...label, chance: chances.get(label.name) ?? 0 }));
  if (labels.length > KEYS.length) labels.sort((a, b) => b.chance - a.chance || ticked.has(b.name) - ticked.has(a.name));
  if (!typed) return labels.map((label, place) => ({ ...label, key: KEYS[place] }));
  const plain = (name) => name.toLowerCase().replace(/[\s_./-]+/g, " ");
  const words = plain(typed).split(" ");
  function rank({ name }) {
    if (name.toLowerCase() === typed.toLowerCase()) return 0;
    if (plain(name).startsWith(plain(typed))) return 1;
    return words.every((word) => ` ${plain(name)}`.includes(` ${word}`)) ? 2 : 3;
  }
  const found = labels.filter(({ name }) => words.every((word) => plain(name).includes(word)));
  found.sort((a, b) => rank(a) - rank(b));
  return found.some((label) => rank(label) === 0) ? found : [...found, { name: typed, isNew: true }];
}

function drawLabels() {
  const found = matches();
  const rows = found.slice(0, MOST_LISTED).map(labelRow);
  const focused = [...byId("labels").querySelectorAll("button")].indexOf(document.activeElement);
  fill(
    byId("labels"),
    rows.length ? rows : make("p.quiet", {}, "No labels yet. Type one above."),
    found.length > MOST_LISTED && make("p.quiet", {}, `Type to find ${count(found.length - MOST_LISTED, "more label")}.`),
  );
  byId("labels").querySelectorAll("button")[focused]?.focus();
  const proposed = proposal();
  const verb = review.state.multi_label ? (ticked.size ? `Save ${count(ticked.size, "label")}` : "None applies") : review.view === "mend" ? "Keep" : "Accept";
  byId("accept").hidden = !proposed;
  fill(byId("accept").firstChild, verb, proposed && !review.state.multi_label && [" ", own(proposed[0])]);
  byId("skip").disabled = !card;
}

function labelRow(label, place) {
  const marks = byId("typed").value.trim() && place === highlighted ? ".highlighted" : "";
  if (label.isNew) return make(`div.label${marks}`, {}, make("button", { onclick: () => pick(label) }, make("kbd", {}, "+"), make("span.name", {}, "Add “", own(label.name), "”")));
  const button = make(
    "button",
    { onclick: (event) => pick(label, event), disabled: !card },
    label.key && make("kbd", {}, label.key),
    make("span.name", {}, own(label.name)),
    label.chance >= 0.005 && make("span.chance", {}, percent(label.chance)),
    make("span.count", { title: "Your answers with this label" }, label.count),
  );
  button.style.setProperty("--chance", label.chance ?? 0);
  if (review.state.multi_label) button.ariaPressed = ticked.has(label.name);
  async function rename() {
    if (await askNewName(label.name)) await openDesk();
  }
  const pencil = make("button.rename", { onclick: rename, title: "Rename", ariaLabel: `Rename ${label.name}` }, "✎");
  return make(`div.label${marks}${proposal()?.includes(label.name) ? ".proposed" : ""}`, {}, button, pencil);
}

async function pick(label, event) {
  if (isBusy) return;
  if (event?.detail) event.currentTarget.blur(); // after a click, Enter is the page's again
  byId("typed").value = "";
  byId("typed").blur();
  const name = label.isNew ? (await act("add", { name: label.name })).result : label.name;
  if (name) await choose(name);
}

function choose(name) {
  if (!review.state.multi_label) return answer([name]);
  if (!ticked.delete(name)) ticked.add(name);
  drawLabels();
}

function accept() {
  return proposal() && answer(proposal());
}

async function answer(labels) {
  if (isBusy || !card) return;
  const reply = await act("answer", { row: card.row, labels });
  if (reply.problem) return;
  fill(byId("last"), labels ? ["Saved as ", own(labels.join(" + ") || "no label")] : "Skipped");
  window.scrollTo(0, 0);
}

async function undo() {
  if (!isBusy && !(await act("undo")).problem) fill(byId("last"), "Taken back");
}

async function search(query) {
  fill(byId("lead"), query && "Searching…");
  if (!(await act("search", { query })).problem) byId("query").blur();
  if (!query) byId("query").value = "";
}

onSubmit("search", () => search(byId("query").value));
byId("query").addEventListener("focus", () => byId("query").select());
onSubmit("typing", () => (byId("typed").value.trim() ? pick(matches()[highlighted]) : byId("typed").blur()));
byId("typed").addEventListener("input", () => {
  highlighted = 0;
  complain(null);
  drawLabels();
});
byId("typed").addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing || !(step || event.key === "Escape")) return;
  event.preventDefault();
  if (!step) byId("typed").value = "";
  highlighted = Math.max(0, Math.min(highlighted + (step ?? 0), matches().length - 1, MOST_LISTED - 1));
  drawLabels();
  byId("labels").querySelector(".highlighted")?.scrollIntoView({ block: "nearest" });
});
for (const [id, action] of Object.entries({ accept, undo, skip: () => answer(null) })) {
  byId(id).addEventListener("click", (event) => {
    if (event.detail) byId(id).blur();
    action();
  });
}
