// A finished job's result, from its summary. One that came from a file is shown in the file's own terms.

import { COLOURS, Plot } from "../charts.js";
import { Card, Facts, Hint } from "../parts.js";
import { html } from "../view.js";
import { counted, precise, whole, withError } from "../words.js";

const DIAGNOSTICS = {
  converged: ["Converged", "Whether the chains agree with each other, and have stopped drifting."],
  r_hat: ["R-hat", "Near 1 when the chains agree. This is the worst over all the variables."],
  ess: ["Effective sample size", "How many independent samples the states that were checked are worth."],
  unconverged_rows: ["Rows not converged"],
  num_sweeps: ["Sweeps", "A sweep updates every variable once."],
  chains: ["Chains", "Separate Monte Carlo runs, which are compared with each other."],
  adaptive: ["Automatic length", "Whether the sampler chose the number of sweeps itself."],
  assisted: ["Needed larger moves", "Whether many variables had to be flipped at once, to get the chains moving."],
  temperatures: ["Temperatures"],
  renewed: ["Renewed", "The share of the coldest states that have come from the hottest temperature."],
  timed_out: ["Reached its time limit"],
  is_optimal: ["Proven optimal"],
  stopped: ["Stopped early"],
  constraints: ["Constraints found", "Groups of variables whose penalty seems to fix how many are 1."],
  broken_constraints: ["Constraints broken"],
  broken: ["Broken", "The variables of the first few broken constraints, by their numbers."],
  searched_variables: ["Variables searched", "The others were solved exactly."],
  found_by: ["Found by"],
};

const isSolution = (result) => result.sampler === "solve" && !result.rows;
const cutOf = (file, energy) => ((file?.cut_at_zero ?? null) === null ? null : file.cut_at_zero - energy / 2);
const countRows = (shape) => shape.slice(0, -2).reduce((product, size) => product * size, 1);
const sum = (values) => values.reduce((total, value) => total + value, 0);

// The best energy so far in the file's own terms, and what it is called there.
export function bestOf(energy, file) {
  const cut = cutOf(file, energy);
  return cut !== null ? ["largest cut", cut] : file?.is_maximized ? ["highest value", -energy] : ["lowest energy", energy];
}

function solutionVerdict({ lowest_energy, diagnostics, constraints }, file) {
  const [name, value] = bestOf(lowest_energy, file);
  if (diagnostics.is_optimal) return [`The ${name} is ${precise(value)}.`, `This is proven optimal. ${constraints}`.trim()];
  const stopped = diagnostics.stopped ? "The search was stopped early. " : "";
  return [`The ${name} found is ${precise(value)}.`, `${stopped}This is not proven optimal, so a better solution may exist. ${constraints}`.trim()];
}

// A headline, and what follows it.
export function resultVerdict({ result, file }) {
  if (isSolution(result)) return solutionVerdict(result, file);
  const rows = countRows(result.shape);
  const samples = `${counted(sum(result.energies.counts) / rows, "sample")} of ${counted(result.shape.at(-1), "variable")}`;
  const drawn = `${samples}${result.rows ? ` for each of ${counted(rows, "row")}` : ""}, from ${result.sampler}.`;
  const advice = result.diagnostics.converged === false ? "Run it again with more sweeps, or with the sampler auto and its default options." : "";
  const logZ = result.log_z === null ? "" : `ln Z is ${withError(result.log_z, result.log_z_error)}.`;
  return [`${drawn} ${result.verdict}`, advice || logZ];
}

function Numbers({ result, file }) {
  const { lowest_energy, log_z, log_z_error } = result;
  const [betas, cut] = [[...new Set([result.beta].flat())].sort((a, b) => a - b), cutOf(file, lowest_energy)];
  const errors = result.rows?.log_z_error;
  const noLogZ = result.rows?.log_z
    ? ["ln Z", "in the chart", errors ? `Estimates, with standard errors of up to ${precise(Math.max(...errors), 2)}.` : "Exact, so it has no error."]
    : result.guarantee === "mcmc" && ["ln Z", "not estimated", "Ask for ln Z when you submit the job."];
  const entries = [
    cut !== null && ["Largest cut", precise(cut)],
    file?.is_maximized && ["Highest value", precise(-lowest_energy), "The file maximises, so the energy is minus its objective."],
    ["Lowest energy", precise(lowest_energy)],
    ["Mean energy", precise(result.mean_energy, 6)],
    log_z === null ? noLogZ : ["ln Z", withError(log_z, log_z_error), log_z_error ? "An estimate, with its standard error." : result.guarantee === "exact" && "Exact, so it has no error."],
    result.guarantee !== "heuristic" && ["Beta", betas.length > 1 ? `${precise(betas[0])} to ${precise(betas.at(-1))}` : precise(betas[0])],
    ["Sampler", result.sampler],
    ["Shape of the samples", result.shape.map(whole).join(" × ")],
    ["Seed", result.seed],
  ];
  return html`<${Card} title="Result"><${Facts} entries=${entries} /><//>`;
}

function plainly(value) {
  if (typeof value === "number") return Number.isInteger(value) ? whole(value) : precise(value, 4);
  if (typeof value === "boolean") return value ? "yes" : "no";
  return value === null ? "unknown" : (typeof value === "string" ? value : JSON.stringify(value)).slice(0, 300);
}

function Diagnostics({ diagnostics }) {
  const entries = Object.entries(diagnostics).map(([name, value]) => [DIAGNOSTICS[name]?.[0] ?? name, plainly(value), DIAGNOSTICS[name]?.[1]]);
  return entries.length > 0 && html`<${Card} title="Diagnostics"><${Facts} kind="wide" entries=${entries} /><//>`;
}

function Histogram({ result, file }) {
  const { edges, counts } = result.energies;
  const isCut = isSolution(result) && cutOf(file, 0) !== null;
  const isFlipped = isSolution(result) && file?.is_maximized;
  const [x, shown] = isCut ? ["Cut", (energy) => cutOf(file, energy)] : isFlipped ? ["Objective", (energy) => -energy] : ["Energy", (energy) => energy];
  const middles = counts.map((_, bin) => shown((edges[bin] + edges[bin + 1]) / 2));
  const labels = counts.length > 1 ? middles : [precise(middles[0])];
  return html`
    <${Card} title="Samples by ${x.toLowerCase()}">
      <${Plot} counts labels=${labels} series=${[{ label: "Samples", data: counts }]} x=${x} y="Samples" text=${whole} />
    <//>`;
}

function Rows({ result: { rows, shape } }) {
  const isByBeta = rows.beta.length > 1 && new Set(rows.beta).size === rows.beta.length;
  const along = { x: isByBeta ? "Beta" : "Row", labels: rows.beta.map((beta, row) => (isByBeta ? beta : String(row))), fromZero: false };
  const energies = [
    { label: "Mean", type: "line", data: rows.mean_energy },
    { label: "Lowest", type: "line", data: rows.lowest_energy, colour: COLOURS[1] },
  ];
  const errorBars = rows.log_z_error?.map((error, row) => [rows.log_z[row] - error, rows.log_z[row] + error]);
  const logZ = [
    { label: "ln Z", type: "line", data: rows.log_z },
    errorBars && { label: "± its standard error", data: errorBars, colour: COLOURS[1], maxBarThickness: 4 },
  ].filter(Boolean);
  const part = countRows(shape) > rows.beta.length ? `, first ${rows.beta.length}` : "";
  return html`
    <${Card} title="Energy of each row${part}"><${Plot} ...${along} series=${energies} y="Energy" /><//>
    ${rows.log_z && html`<${Card} title="ln Z of each row${part}"><${Plot} ...${along} series=${logZ} y="ln Z" /><//>`}`;
}

const namesOf = (values, file) => values.map((_, place) => file?.variables[place] ?? String(place));
const partOf = (values, result) => values.length < result.shape.at(-1) && html`
  <${Hint}>These are the first ${values.length} of ${counted(result.shape.at(-1), "variable")}. The downloads have them all.<//>`;

function Means({ result, file }) {
  return html`
    <${Card} title="Mean of each variable">
      <${Plot} labels=${namesOf(result.means, file)} series=${[{ label: "Mean", data: result.means }]} x="Variable" y="Mean"
        range=${{ max: 1, min: Math.min(...result.means) < 0 ? -1 : 0 }} text=${(value) => precise(value, 4)} />
      ${partOf(result.means, result)}
    <//>`;
}

function BestSample({ result, file }) {
  const names = namesOf(result.best_sample, file);
  return html`
    <${Card} title=${isSolution(result) ? "Solution" : "The sample with the lowest energy"}>
      <ul class="sample" tabindex="0" aria-label="Values">
        ${result.best_sample.map((value, place) => html`<li class=${value > 0 ? "up" : ""}><bdi>${names[place]}</bdi> = <b>${value}</b></li>`)}
      </ul>
      ${partOf(result.best_sample, result)}
    <//>`;
}

// `children` are more cards of facts.
export function Result({ result, file, children }) {
  const both = { result, file };
  const best = result.best_sample?.length > 0 && html`<${BestSample} ...${both} />`;
  return html`
    ${file?.notes.map((note) => html`<p class="note"><bdi>${file.name}</bdi>: ${note}</p>`)}
    ${isSolution(result) && best}
    <div class="columns">
      <${Histogram} ...${both} />
      ${result.rows && html`<${Rows} ...${both} />`}
      ${result.means?.length > 0 && !isSolution(result) && html`<${Means} ...${both} />`}
    </div>
    <div class="columns"><${Numbers} ...${both} />${children}</div>
    <${Diagnostics} ...${result} />
    ${!isSolution(result) && best}`;
}
