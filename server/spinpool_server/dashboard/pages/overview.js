// What the pool is doing now.

import { UsageChart } from "../accounts.js";
import { get, query } from "../api.js";
import { JobTable } from "../job_table.js";
import { Card, Hint, Loaded, Problem, Table, Title, quiet } from "../parts.js";
import { usePolled } from "../polling.js";
import { html } from "../view.js";
import { bytes, counted, whole } from "../words.js";

const SHOWN_OPEN = 10;
const SHOWN_ENDED = 6;

const isAtQpu = (worker) => worker.samplers.includes("qpu");

const WORKER_COLUMNS = [
  ["Worker", (worker) => html`<code>${worker.name.slice(0, 8)}</code>`, "name"],
  ["Host", (worker) => worker.host, "wraps"],
  ["Class", (worker) => (isAtQpu(worker) ? "QPU" : "CPU")],
  ["Working on", (worker) => (worker.jobs ? counted(worker.jobs, "job") : quiet("nothing"))],
  ["Memory", (worker) => bytes(worker.memory_bytes)],
];

function Tiles({ queues, workers }) {
  const atQpu = workers.filter(isAtQpu).length;
  const tile = (name, cpu, qpu) => html`
    <div class="card">${quiet(name)}<strong>${whole(cpu + qpu)}</strong><small>${whole(cpu)} CPU, ${whole(qpu)} QPU</small></div>`;
  return html`
    <div class="tiles">
      ${tile("Running", queues.cpu.running, queues.qpu.running)}
      ${tile("Queued", queues.cpu.queued, queues.qpu.queued)}
      ${tile("Workers", workers.length - atQpu, atQpu)}
    </div>`;
}

export function OverviewPage({ status, isAdmin }) {
  const path = `jobs${query({ user: isAdmin ? "*" : "", status: ["done", "failed", "cancelled"], limit: SHOWN_ENDED })}`;
  const ended = usePolled(path, (signal) => get(path, signal), { isSearch: true });
  return html`
    <${Title} text="Overview" />
    <${Problem} text=${!status.workers.length && "No worker is running, so no job can start. The pool's admin starts one with `spinpool worker`."} />
    <${Tiles} ...${status} />
    <${Card} title=${isAdmin ? "Running and next" : "Your running and next jobs"} tools=${html`<a href="#jobs?show=open">All queued and running jobs</a>`}>
      <${JobTable} jobs=${status.jobs.slice(0, SHOWN_OPEN)} withUsers=${isAdmin} empty="Nothing is waiting." />
      ${status.jobs.length > SHOWN_OPEN && html`<${Hint}>More are waiting behind these.<//>`}
    <//>
    <${Card} title=${isAdmin ? "Latest ended jobs" : "Your latest ended jobs"} tools=${html`<a href="#jobs">All jobs</a>`}>
      <${Loaded} from=${ended}>${(jobs) => html`<${JobTable} jobs=${jobs} withUsers=${isAdmin} empty="None yet." />`}<//>
    <//>
    <div class="columns">
      <${Card} title=${isAdmin ? "CPU time by user" : "Your CPU time"} tools=${html`<a href="#usage">Usage and quotas</a>`}>
        <${UsageChart} days=${14} measure="cpu_seconds" />
      <//>
      <${Card} title="Workers">
        <${Table} kind="records" columns=${WORKER_COLUMNS} rows=${status.workers} keyOf=${({ name }) => name} empty="No worker is running." />
      <//>
    </div>`;
}
