// How a job appears in any list.

import { request } from "./api.js";
import { confirmThen } from "./dialogs.js";
import { Badge, Table, quiet } from "./parts.js";
import { html } from "./view.js";
import { duration, moment, shortId } from "./words.js";

export const isOpen = (job) => ["queued", "running"].includes(job.status);

// Text, tone and meaning. Green is kept for samples that can be trusted as Boltzmann samples.
export const MARKS = {
  trusted: ["done", "good", "Exact samples, or Monte Carlo samples whose chains converged."],
  unconverged: ["not converged", "bad", "The chains did not converge, so these are not Boltzmann samples."],
  mcmc: ["done, unchecked", "warn", "Monte Carlo that was too short to tell whether it converged."],
  heuristic: ["done, heuristic", "plain", "From a search for low energies, so these are not Boltzmann samples."],
  hardware: ["done, hardware", "plain", "From a quantum annealer, whose distribution is only roughly Boltzmann."],
  emulated: ["done, emulated", "plain", "From software that imitates a quantum annealer, and may distort the problem."],
};
const TONES = { queued: "warn", running: "active", failed: "bad" };

export function markOf({ status, guarantee, converged }) {
  if (status !== "done" || !guarantee) return [status, TONES[status] ?? "plain"];
  if (converged === false) return MARKS.unconverged;
  return guarantee === "exact" || (guarantee === "mcmc" && converged) ? MARKS.trusted : MARKS[guarantee];
}

export const Mark = ({ mark: [text, tone, title] }) => html`<${Badge} tone=${tone} title=${title}>${text}<//>`;

export function CancelButton({ job }) {
  const question = {
    title: `Cancel job ${shortId(job)}?`,
    text: html`${job.label ? html`“<bdi>${job.label.slice(0, 200)}</bdi>”, from` : "It is from"} ${job.user}. Its work so far will be lost.`,
    yes: "Cancel the job",
    no: "Keep it",
    what: `cancel job ${shortId(job)}`,
  };
  async function cancel() {
    const { status } = await request("DELETE", `jobs/${job.id}`);
    if (status !== "cancelled") throw new Error("it had already ended.");
  }
  return html`<button type="button" aria-label="Cancel job ${shortId(job)}" onClick=${() => confirmThen(question, cancel)}>Cancel</button>`;
}

function timeTaken(job) {
  if (job.ended_at) return duration((new Date(job.ended_at) - new Date(job.submitted_at)) / 1000);
  return job.status === "running" && html`<progress aria-label="Progress" value=${job.progress?.share ?? undefined}></progress>`;
}

export function JobTable({ jobs, withUsers, empty }) {
  const columns = [
    ["Job", (job) => html`<a href="#job/${job.id}"><code>${shortId(job)}</code></a>`, "id"],
    ["Label", (job) => (job.label ? html`<bdi title=${job.label}>${job.label}</bdi>` : quiet("none")), "label"],
    ["Status", (job) => html`<${Mark} mark=${markOf(job)} />`, "status"],
    withUsers && ["User", (job) => html`<bdi title=${job.user}>${job.user}</bdi>`, "user"],
    ["Sampler", (job) => job.sampler, "sampler"],
    ["Submitted", (job) => moment(job.submitted_at), "time"],
    ["Took", timeTaken, "took"],
    ["Actions", (job) => isOpen(job) && html`<${CancelButton} job=${job} />`, "actions"],
  ];
  return html`<${Table} kind="jobs" columns=${columns} rows=${jobs} keyOf=${(job) => job.id} empty=${empty} />`;
}
