// What the checked rows say: a table with intervals, and the learning curve.

import { count, make, number, own, percent } from "./dom.js";

const VERDICTS = {
  helps: (gain) => `More labelling still helps: the later half of your answers added ${Math.round(100 * gain)} points.`,
  flat: () => "The curve has levelled off: the later half of your answers added little. You can go on to Finish.",
  unclear: () => "It is too early to tell whether more labelling helps. Check more rows, and measure again.",
};
const CHART = { width: 640, height: 190, left: 44, right: 24, top: 12, bottom: 40 };

export function figuresTable(summary) {
  const columns = [["Share", summary.shares], ["Precision", summary.precision], ["Recall", summary.recall]].filter(([, figures]) => figures);
  if (!columns.length) return null;
  const [[, shares]] = columns;
  const names = Object.keys(shares).sort((a, b) => shares[b].estimate - shares[a].estimate);
  const row = (name) => make("tr", {}, make("th", { scope: "row" }, own(name)), columns.map(([, figures]) => make("td", {}, interval(figures[name]))));
  const head = make("tr", {}, make("th", {}, "Label"), columns.map(([title]) => make("th", {}, title)));
  const overall = summary.overall_precision;
  return [
    overall?.estimate != null && make("p.headline", {}, make("b", {}, percent(overall.estimate)), ` of the model's accepted labels are right (${bounds(overall)})`),
    make("div.scrolls", {}, make("table", {}, make("thead", {}, head), make("tbody", {}, names.map(row)))),
    make("p.quiet", {}, summary.checked ? `With 95% intervals, from ${count(summary.checked, "checked row")}. Check more to narrow them.` : "These are the model's own estimates. Check random rows to measure them."),
  ];
}

const bounds = ({ low, high }) => `${Math.round(100 * low)}–${percent(high)}`;

function interval(figure) {
  if (figure?.estimate == null) return make("span.quiet", { title: "No checked row bears on this" }, "–");
  if (figure.low === null) return percent(figure.estimate);
  const bar = make("span.interval", {});
  for (const name of ["estimate", "low", "high"]) bar.style.setProperty(`--${name}`, figure[name]);
  return [make("b", {}, percent(figure.estimate)), " ", make("small", {}, bounds(figure)), bar];
}

export function curveParts({ points, verdict, gain }) {
  return [make("h2", {}, "Does more labelling help?"), make("p", {}, VERDICTS[verdict](gain)), points.length > 1 && chart(points)];
}

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function chart(points) {
  const { width, height, left, right, top, bottom } = CHART;
  const floor = Math.min(0.8, Math.floor(5 * Math.min(...points.map(([, figure]) => figure.low))) / 5);
  const x = (size) => left + ((width - left - right) * size) / points.at(-1)[0];
  const y = (share) => top + ((height - top - bottom) * (1 - share)) / (1 - floor);
  const line = (name) => points.map(([size, figure]) => `${x(size)},${y(figure[name])}`);
  const told = points.map(([size, figure]) => `${percent(figure.estimate)} after ${size}`).join(", ");
  return shape(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `Checked rows right: ${told}` },
    ...[floor, (floor + 1) / 2, 1].flatMap((share) => [
      shape("line", { x1: left, x2: width - right, y1: y(share), y2: y(share) }),
      shape("text", { x: left - 8, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
    ]),
    shape("polygon", { points: [...line("high"), ...line("low").reverse()].join(" ") }),
    shape("polyline", { points: line("estimate").join(" ") }),
    ...points.flatMap(([size, figure]) => [
      shape("circle", { cx: x(size), cy: y(figure.estimate), r: 4 }),
      shape("text", { x: x(size), y: height - bottom + 16, "text-anchor": "middle" }, number(size)),
    ]),
    shape("text", { x: width / 2, y: height - 4, "text-anchor": "middle" }, "checked rows right, by answers learnt"),
  );
}
