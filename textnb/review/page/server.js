// Calls to the review, and the state that each reply brings.

import { byId } from "./dom.js";

export const review = { state: null, view: null, onState: () => {} };

const UNREACHABLE =
  "The review is not answering, so that was not saved. Your earlier answers are on disk: " +
  "run the same command again, and open the address that it prints.";

export function complain(problem) {
  byId("problem").hidden = !problem;
  if (problem) byId("problem").textContent = problem[0].toUpperCase() + problem.slice(1);
}

/** Gives the reply, which has `problem` if nothing was done. A quiet call leaves the last complaint in place. */
export async function call(action, given = {}, { quiet = false } = {}) {
  let reply;
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch(`api/${action}`, { method: "POST", headers, body: JSON.stringify(given) });
    reply = await response.json();
  } catch {
    reply = { problem: UNREACHABLE };
  }
  const problem = reply.problem ?? reply.state.problem;
  if (problem || !quiet) complain(problem);
  if (reply.state) {
    review.state = reply.state;
    review.onState();
  }
  return reply;
}
