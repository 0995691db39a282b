// One job: its verdict first, then its progress or its result.

import { useRef, useState } from "preact/hooks";
import { download, get, query, request, sentence } from "../api.js";
import { Plot } from "../charts.js";
import { confirmThen } from "../dialogs.js";
import { CancelButton, Mark, isOpen, markOf } from "../job_table.js";
import { ActionButton, Card, Facts, Hint, Problem, Title, withCode } from "../parts.js";
import { usePolled } from "../polling.js";
import { html } from "../view.js";
import { counted, duration, moment, precise, shortId, whole } from "../words.js";
import { Result, bestOf, resultVerdict } from "./result.js";

const ID_LENGTH = 32;
const LONG_LABEL = 40; // the title may cut it short

async function fullId(start, isAdmin, signal) {
  if (!/^[0-9a-f]+$/i.test(start)) throw new Error("That is not a job's id.");
  if (start.length >= ID_LENGTH) return start.toLowerCase();
  const found = await get(`jobs${query({ id: start, user: isAdmin ? "*" : "", limit: 2 })}`, signal);
  if (found.length === 1) return found[0].id;
  throw new Error(found.length ? `Several jobs' ids start with ${start}. Give more of it.` : `You have no job whose id starts with ${start}.`);
}

function progressWords({ method, num_sweeps, r_hat, lowest_energy, share }, file) {
  const [name, value] = bestOf(lowest_energy, file);
  const best = (lowest_energy ?? null) !== null && `${name} so far ${precise(value)}`;
  const parts = [method, num_sweeps && counted(num_sweeps, "sweep"), r_hat && `R-hat ${precise(r_hat, 3)}`, best, share && `about ${whole(100 * share)}% done`];
  return parts.filter(Boolean).join(", ");
}

// A headline, and what follows it.
function verdictOf(job, status) {
  if (job.result) return resultVerdict(job);
  switch (job.status) {
    case "queued":
      return ["Waiting for a worker.", status.workers.length ? "Users take turns, and the job starts when its turn comes." : "No worker is running just now."];
    case "running":
      return ["Running.", "You can leave this page, and the job goes on."];
    case "cancelled":
      return ["The job was cancelled.", "It has no result."];
    case "failed":
      return ["The job failed, and has no result.", withCode(job.error.detail)];
    default:
      return ["The job finished, but its result is no longer kept.", `${markOf(job)[2] ?? ""} It was removed at ${moment(job.expires_at)}.`];
  }
}

function Progress({ job: { progress, file } }) {
  return html`
    <progress aria-label="Progress" value=${progress?.share ?? undefined}></progress>
    <${Hint}>${progress ? progressWords(progress, file) : "starting"}<//>`;
}

// The pool keeps only the last report, so this has those that were seen from here.
function Convergence({ progress }) {
  const checks = useRef([]).current;
  if (progress?.r_hat && progress.r_hat !== checks.at(-1)?.r_hat) checks.push(progress);
  const series = [{ label: "R-hat", type: "line", data: checks.map(({ r_hat }) => r_hat) }];
  return checks.length > 1 && html`
    <${Card} title="Convergence so far">
      <${Hint}>R-hat compares the chains with each other. It falls towards 1 as they come to agree.<//>
      <${Plot} labels=${checks.map(({ num_sweeps }) => whole(num_sweeps ?? 0))} series=${series} x="Sweeps" y="R-hat" fromZero=${false} range=${{ suggestedMin: 1 }} />
    <//>`;
}

// A search that has no solution yet goes on until it has one, so the button says that it was heard.
function StopButton({ job }) {
  const [isStopping, setStopping] = useState(false);
  const stop = () => request("POST", `jobs/${job.id}/stop`).then(() => setStopping(true));
  return html`<${ActionButton} what="stop job ${shortId(job)}" work=${stop}>${isStopping ? "Stopping…" : "Stop and keep the best so far"}<//>`;
}

function OpenJobButtons({ job }) {
  return [job.status === "running" && job.sampler === "solve" && html`<${StopButton} job=${job} />`, html`<${CancelButton} job=${job} />`];
}

function ResultButtons({ job, onDiscard }) {
  const question = {
    title: `Discard the result of job ${shortId(job)}?`,
    text: "This frees its storage, and cannot be undone.",
    yes: "Discard the result",
    no: "Keep it",
    what: "discard the result",
  };
  const save = (kind) => html`
    <${ActionButton} what="download the ${kind.toUpperCase()} file" work=${() => download(`jobs/${job.id}/result.${kind}`, `spinpool-${shortId(job)}.${kind}`)}>
      Download ${kind.toUpperCase()}
    <//>`;
  const discard = () => request("DELETE", `jobs/${job.id}/result`).then(onDiscard);
  return [save("csv"), save("npz"), html`<button type="button" onClick=${() => confirmThen(question, discard)}>Discard</button>`];
}

function About({ job }) {
  const timing = Object.entries(job.result?.timing ?? {}).map(([name, seconds]) => [sentence(name.replaceAll("_", " ")).slice(0, -1), duration(seconds)]);
  const entries = [
    ["Id", html`<code>${job.id}</code>`],
    job.label?.length > LONG_LABEL && ["Label", html`<bdi>${job.label}</bdi>`],
    ["User", html`<bdi>${job.user}</bdi>`],
    job.file && ["File", html`<bdi>${job.file.name}</bdi>`, job.file.description],
    ["Sampler asked for", job.sampler],
    ["Submitted", moment(job.submitted_at)],
    ["Ended", job.ended_at && moment(job.ended_at)],
    ...timing,
    job.result && ["Kept until", moment(job.expires_at)],
    job.attempts > 1 && ["Attempts", job.attempts, "Its worker stopped, or passed the job to another worker."],
  ];
  return html`<${Card} title="Job"><${Facts} entries=${entries} /><//>`;
}

function Job({ job, status, onDiscard }) {
  const [mark, [headline, more]] = [markOf(job), verdictOf(job, status)];
  return html`
    <section class="card verdict ${mark[1]}" tabindex="-1" aria-label="Verdict">
      <div role="status">
        <${Mark} mark=${mark} />
        <h2>${headline}</h2>
        <p>${more}</p>
      </div>
      ${job.status === "running" && html`<${Progress} job=${job} />`}
      ${(isOpen(job) || job.result) && html`
        <div class="buttons">${job.result ? html`<${ResultButtons} job=${job} onDiscard=${onDiscard} />` : html`<${OpenJobButtons} job=${job} />`}</div>`}
    </section>
    <${Convergence} progress=${job.progress} />
    ${job.result ? html`<${Result} result=${job.result} file=${job.file}><${About} job=${job} /><//>` : html`<${About} job=${job} />`}`;
}

export function JobPage({ id, isAdmin, status }) {
  const [discards, setDiscards] = useState(0);
  const known = useRef();
  async function load(signal) {
    known.current ??= await fullId(id, isAdmin, signal);
    return get(`jobs/${known.current}/summary`, signal);
  }
  const { data: job, error } = usePolled(discards, load, { seconds: 1, isFinal: (job) => !isOpen(job) });
  return html`
    <${Title} text=${job ? job.label || `Job ${shortId(job)}` : "Job"} />
    ${error && html`<${Problem} text=${sentence(error.message)} /><${Hint}>Search <a href="#jobs">all jobs</a>.<//>`}
    ${job ? html`<${Job} job=${job} status=${status} onDiscard=${() => setDiscards(discards + 1)} />` : !error && html`<${Hint}>Loading…<//>`}`;
}
