// Measuring and finishing, which go on in the review while the page asks after them.

import { byId, count, empty, fill, make, number, onSubmit, own, waiting } from "./dom.js";
import { curveParts, figuresTable } from "./figures.js";
import { call, review } from "./server.js";

const MILLISECONDS_BETWEEN_ASKING = 300;
const drawn = new Map();
let timer = null;

export function openFinish() {
  const stem = review.state.file.replace(/\.\w+$/, "");
  byId("model").value ||= `${stem}.textnb`;
  byId("labelled").value ||= `${stem}.labelled.csv`;
}

export function drawJobs() {
  const { measure, finish } = review.state.jobs;
  const advice = "Answer about 100 random documents for a rough figure, or 300 for a good one. Then press Measure.";
  drawJob("measured", measure, make("p.quiet", {}, advice), ({ summary, curve }) => [figuresTable(summary), curveParts(curve)]);
  drawJob("finished", finish, empty("Nothing is written yet", "Your answers are already saved. The result, and the commands that repeat it, will appear here."), finished);
  const isRunning = [measure, finish].some((job) => job?.running);
  byId("measure").disabled = byId("go").disabled = isRunning;
  clearTimeout(timer);
  if (isRunning) timer = setTimeout(() => call("state", {}, { quiet: true }), MILLISECONDS_BETWEEN_ASKING);
}

function drawJob(id, job, before, parts) {
  const signature = JSON.stringify(job ?? null);
  if (drawn.get(id) === signature) return;
  drawn.set(id, signature);
  if (!job) fill(byId(id), before);
  else if (job.running) fill(byId(id), waiting(job.stage, job.share));
  else fill(byId(id), job.result ? parts(job.result) : empty("That did not work", job.problem[0].toUpperCase() + job.problem.slice(1)));
}

function finished({ model, labelled, summary, commands }) {
  return [
    make("h2", {}, "Done"),
    make("p", {}, "The model is saved as ", make("code", {}, own(model)), ", and ", make("code", {}, own(labelled)), ` has ${count(summary.rows, "row")}: `,
      `${number(summary.by_person)} keep your label, and ${number(summary.unsure)} are marked unsure.`),
    figuresTable(summary),
    make("h2", {}, "The same, as commands"),
    make("pre", { tabIndex: 0 }, commands.join("\n\n")),
  ];
}

byId("measure").addEventListener("click", () => call("measure"));
onSubmit("finish-form", () =>
  call("finish", {
    model: byId("model").value,
    labelled: byId("labelled").value,
    precision: byId("precision").value ? Number((byId("precision").valueAsNumber / 100).toFixed(6)) : null,
    force: byId("force").checked,
  }),
);
