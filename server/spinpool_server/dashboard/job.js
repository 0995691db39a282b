// One job: its state, its diagnostics and a histogram of its energies.

import { get } from "./api.js";
import { badge, card, el, facts, fill, moment, number, precise, quiet } from "./dom.js";
import { cancelButton, isOpen } from "./overview.js";

const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function ticks(low, high, about) {
  const power = 10 ** Math.floor(Math.log10((high - low) / about));
  const step = [1, 2, 5, 10].map((times) => times * power).find((size) => (high - low) / size <= about);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, place) => (first + place) * step);
}

function histogram({ edges, counts }) {
  const [left, right, top, bottom] = [70, 970, 10, 240];
  const most = Math.max(...counts);
  const x = (energy) => left + ((energy - edges[0]) / (edges.at(-1) - edges[0])) * (right - left);
  const y = (count) => bottom - (count / most) * (bottom - top);
  const bar = (count, place) =>
    svg("rect", { x: x(edges[place]) + 1, width: x(edges[place + 1]) - x(edges[place]) - 2, y: y(count), height: bottom - y(count) },
      svg("title", {}, `${number(count)} from ${precise(edges[place])} to ${precise(edges[place + 1])}`));
  return svg("svg", { class: "histogram", viewBox: "0 0 1000 285", role: "img", "aria-label": "Histogram of energies" },
    ticks(0, most, Math.min(most, 5)).map((count) => [
      svg("line", { x1: left, x2: right, y1: y(count), y2: y(count) }),
      svg("text", { x: left - 8, y: y(count) + 4, "text-anchor": "end" }, number(count)),
    ]),
    counts.map(bar),
    ticks(edges[0], edges.at(-1), 8).map((energy) => svg("text", { x: x(energy), y: bottom + 20, "text-anchor": "middle" }, precise(energy))),
    svg("text", { x: (left + right) / 2, y: bottom + 42, "text-anchor": "middle" }, "Energy"));
}

function shown(value) {
  if (typeof value === "number") return String(Number.isInteger(value) ? value : Number(value.toPrecision(4)));
  return typeof value === "string" ? value : value === null ? "unknown" : JSON.stringify(value).slice(0, 300);
}

const listing = (values, unit = "") =>
  facts(Object.fromEntries(Object.entries(values).map(([name, value]) => [name, shown(value) + unit])));

function resultCards(result) {
  const summary = facts({
    Sampler: result.sampler,
    Guarantee: result.guarantee,
    Beta: [result.beta].flat().map(precise).join(", ").slice(0, 300),
    Seed: result.seed,
    Samples: result.shape.map((size) => number(size)).join(" × "),
    "Lowest energy": precise(result.lowest_energy),
    "Mean energy": precise(result.mean_energy),
    "ln Z": result.log_z === null ? null : precise(result.log_z),
  });
  const hasDiagnostics = Object.keys(result.diagnostics).length;
  return [
    card("Reads by energy", histogram(result.energies)),
    el("div", { class: "columns" },
      card("Result", summary),
      card("Diagnostics", hasDiagnostics ? listing(result.diagnostics) : quiet("Exact draws need none.")),
      card("Timing", listing(result.timing, " s"))),
  ];
}

export function jobPage(id) {
  let job;
  return {
    async live() {
      if (!job || isOpen(job)) job = await get(`jobs/${encodeURIComponent(id)}/summary`);
      const title = el("div", { class: "row" }, el("h1", {}, job.label ?? "Job"), isOpen(job) && cancelButton(job));
      const about = facts({
        Id: el("code", {}, job.id),
        Status: badge(job.status),
        Progress: job.progress && [job.progress.method, job.progress.num_sweeps && `${number(job.progress.num_sweeps)} sweeps`].filter(Boolean).join(", "),
        User: job.user,
        "Asked for": job.sampler,
        Submitted: moment(job.submitted_at),
        Ended: job.ended_at && moment(job.ended_at),
        [job.result ? "Kept until" : "Result expired"]: job.status === "done" ? moment(job.expires_at) : null,
        Attempts: job.attempts,
      });
      const cause = job.status === "failed" && el("p", { class: "problem" }, job.error.detail);
      return [card(title, about, cause), job.result && resultCards(job.result)];
    },
  };
}
