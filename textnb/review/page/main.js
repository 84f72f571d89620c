// The steps, the keys and the header.

import { deskKey, openDesk } from "./desk.js";
import { byId, fill, make, number } from "./dom.js";
import { drawJobs, openFinish } from "./jobs.js";
import { call, complain, review } from "./server.js";
import { openWords } from "./words.js";

const VIEWS = new Map([
  ["label", { key: "L", section: "desk", open: openDesk }],
  ["words", { key: "W", section: "words-view", open: openWords }],
  ["check", { key: "C", section: "desk", open: openDesk }],
  ["mend", { key: "M", section: "desk", open: openDesk }],
  ["finish", { key: "F", section: "finish-view", open: openFinish }],
]);

function openView() {
  const name = location.hash.slice(1);
  review.view = VIEWS.has(name) ? name : "label";
  const { section, open } = VIEWS.get(review.view);
  for (const each of document.querySelectorAll("main > section")) each.hidden = each.id !== section;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${review.view}` ? "page" : null;
  document.activeElement.blur();
  complain(null);
  open();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || byId("renaming").open) return;
  if (event.target.matches("input, select")) return event.key === "Escape" && event.target.blur();
  if (event.key === "Enter" && event.target.matches("button, a")) return;
  const [view] = [...VIEWS].find(([, { key }]) => key === event.key) ?? [];
  const action = view ? () => (location.hash = view) : !byId("desk").hidden && deskKey(event.key);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action(); // a key that is held down would answer documents unread
}

review.onState = () => {
  const { name, labelled, checked, rows, file } = review.state;
  const figure = (value, words) => make("span", {}, make("b", {}, number(value)), ` ${words}`);
  byId("name").textContent = name;
  byId("tally").title = `Every answer is saved in ${file}`;
  fill(byId("tally"), figure(labelled, "labelled"), figure(checked, "checked"), figure(rows, "in all"));
  drawJobs();
};

if ((await call("state")).state) {
  byId("opening").hidden = true;
  window.addEventListener("hashchange", openView);
  document.addEventListener("keydown", onKey);
  openView();
}
