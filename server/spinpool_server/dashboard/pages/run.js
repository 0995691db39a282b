// Runs a problem file. The pool reads it with the readers of `spinpool sample` and `spinpool solve`.

import { useMemo, useState } from "preact/hooks";
import { failure, useAction } from "../actions.js";
import { get, query, request, session } from "../api.js";
import { Card, Field, Hint, Problem, Title, binder, withCode } from "../parts.js";
import { useLoaded } from "../polling.js";
import { html, shared } from "../view.js";
import { bytes } from "../words.js";

const MOST_BYTES = 128 * 2 ** 20;
const READING_SECONDS = 600;
const FLAG = /--(format \w+|vartype [A-Z]+|[a-z]+)/g; // the messages are the commands', so each field names its flag
const FORMATS = {
  maxcut: "a weighted graph",
  biqmac: "Biq Mac QUBO",
  qubist: "Qubist Ising",
  orlib: "OR-Library QUBO",
  qbsolv: "a .qubo file",
  dimacs: "a graph, as max-cut",
  ising: "rows of i j value",
  matrix: "dense Q",
  mtx: "Matrix Market",
  lp: "an LP objective",
  bqpjson: "JSON",
  uai: "a Markov network",
  dimod: "a BQM, or COO",
};

const chosen = shared(null);
const isDragging = shared(false);
const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// The content is copied at once, so that what is run is what was shown, even if the file changes.
async function choose(files) {
  const [file] = files;
  failure.set(null);
  if (files.length > 1) return failure.set("Drop one file at a time.");
  if (file.size > MOST_BYTES) return failure.set(`${file.name} is over the limit of 128 MiB. Compress it, or use the command line.`);
  const content = await file.arrayBuffer().catch(() => null);
  if (!content) return failure.set(`${file.name} could not be opened. If it is a folder, drop a file from inside it.`);
  chosen.set({ name: file.name, body: new Blob([content]), key: randomKey(), token: session.get().token });
  location.hash = "run";
}

// On any page. Left to itself, the browser would leave the dashboard to show the file.
export function takeDroppedFiles() {
  const onFiles = (name, handle) =>
    addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      isDragging.set(name === "dragover");
      handle?.([...event.dataTransfer.files]);
    });
  onFiles("dragover");
  onFiles("dragleave");
  onFiles("drop", (files) => session.get().token && files.length && choose(files));
}

const send = (action, file, values, options) =>
  request("POST", `files/${action}${query({ name: file.name, ...values })}`, { body: file.body, seconds: READING_SECONDS, ...options });

function Reading({ read, bind, file }) {
  const flag = (name) => html`Gives <code>--${name}</code>.`;
  return html`
    <${Card} title="How it is read">
      <div class="reading" role="status">
        ${!read.isCurrent ? html`<${Hint}>Reading <bdi>${file.name}</bdi>…<//>` : read.data && html`
          <p><strong><bdi>${file.name}</bdi></strong>: ${read.data.description}${read.data.is_maximized && ", to be maximised"}.</p>
          ${read.data.notes.map((note) => html`<p class="note"><bdi>${file.name}</bdi>: ${note}</p>`)}`}
        <${Problem} text=${read.isCurrent && read.error?.message.replace(FLAG, "`$&`")} />
      </div>
      <div class="fields">
        <${Field} label="Format" hint=${flag("format")} ...${bind("format")}
          choices=${[["", "As the file says"], ...Object.entries(FORMATS).map(([name, text]) => [name, `${name}: ${text}`])]} />
        <${Field} label="Variables" hint=${flag("vartype")} ...${bind("vartype")}
          choices=${[["", "As the file says"], ["BINARY", "BINARY: 0/1"], ["SPIN", "SPIN: -1/+1"]]} />
        <${Field} label="Direction" hint=${flag("maximize")} ...${bind("maximize")}
          choices=${[["", "As the file says"], ["false", "Minimise"], ["true", "Maximise"]]} />
        <${Field} label="Problem number" hint=${flag("problem")} type="number" min="1" ...${bind("problem")} />
      </div>
    <//>`;
}

function Choice({ value, action, setAction, title, children }) {
  return html`
    <label class="choice">
      <input type="radio" name="action" checked=${action === value} onChange=${() => setAction(value)} />
      <span><strong>${title}</strong><small>${children}</small></span>
    </label>`;
}

function Settings({ file, reading, read }) {
  const [action, setAction] = useState("solve");
  const [solving, setSolving] = useState({ time_limit: "10" });
  const [sampling, setSampling] = useState({ beta: "1", num_reads: "100", sampler: "auto", log_z: "false", time_limit: "" });
  const [common, setCommon] = useState({ label: "", seed: "" });
  const [problem, setProblem] = useState();
  const samplers = useLoaded("samplers", (signal) => get("samplers", signal)).data ?? [];
  const served = samplers.filter(({ name, workers }) => workers && !["auto", "solve"].includes(name)).map(({ name }) => name);
  const values = { ...reading, ...common, ...(action === "solve" ? solving : sampling) };
  const key = useMemo(randomKey, [action, query(values)]); // so that pressing again after a lost reply gives the same job
  const [run, isBusy] = useAction("start the job", async () => {
    const job = await send(action, file, values, { headers: { "Idempotency-Key": key } });
    if (location.hash === "#run") location.hash = `job/${job.id}`;
  }, setProblem);
  const [solve, sample, both] = [binder(solving, setSolving), binder(sampling, setSampling), binder(common, setCommon)];
  const seconds = { type: "number", min: "0.001", step: "any" };
  const submit = (event) => (read.isCurrent && read.error ? (event.preventDefault(), setProblem("The file cannot be read yet. Answer the message above first.")) : run(event));
  return html`
    <${Card} title="What to do">
      <form class="stack" onSubmit=${submit}>
        <div class="choices" role="radiogroup" aria-label="What to do">
          <${Choice} value="solve" title="Solve" action=${action} setAction=${setAction}>Look for the best solution, and prove it optimal where possible.<//>
          <${Choice} value="sample" title="Sample" action=${action} setAction=${setAction}>Draw states with their Boltzmann probabilities.<//>
        </div>
        <div class="fields" key=${action}>
          ${action === "solve" ? html`<${Field} label="Time limit" hint="In seconds. A proof ends the search sooner." required ...${seconds} ...${solve("time_limit")} />` : html`
            <${Field} label="Beta" hint="One over the temperature." type="number" min="0" step="any" required ...${sample("beta")} />
            <${Field} label="Samples" hint="How many to draw." type="number" min="1" max="100000" required ...${sample("num_reads")} />
            <${Field} label="Sampler" hint=${withCode(samplers.find(({ name }) => name === sampling.sampler)?.description ?? "")}
              choices=${["auto", ...served].map((name) => [name, name])} ...${sample("sampler")} />
            <${Field} label="ln Z" choices=${[["false", "Only if it takes no extra work"], ["true", "Always"]]} ...${sample("log_z")} />
            <${Field} label="Time limit" hint="Seconds." placeholder="none" ...${seconds} ...${sample("time_limit")} />`}
          <${Field} label="Seed" placeholder="any" inputmode="numeric" pattern="[0-9]*" ...${both("seed")} />
          <${Field} label="Label" placeholder=${file.name} maxlength="1024" ...${both("label")} />
        </div>
        <${Problem} text=${problem} />
        <div class="buttons"><button class="primary" aria-disabled=${isBusy}>${isBusy ? "Sending…" : "Run"}</button></div>
      </form>
    <//>`;
}

function Chosen({ file }) {
  const [reading, setReading] = useState({ format: "", vartype: "", maximize: "", problem: "" });
  const read = useLoaded(query(reading), (signal) => send("describe", file, reading, { signal }));
  return html`
    <${Reading} file=${file} read=${read} bind=${binder(reading, setReading)} />
    <${Settings} file=${file} read=${read} reading=${reading} />`;
}

export function RunPage() {
  const file = chosen.use()?.token === session.get().token && chosen.get();
  function onChange({ target }) {
    if (target.files.length) choose([...target.files]);
    target.value = ""; // so that the same file, once mended, can be chosen again
  }
  return html`
    <${Title} text="Run a file" />
    <label class="drop ${isDragging.use() ? "over" : ""} ${file ? "filled" : ""}">
      <input type="file" aria-label="Problem file" onChange=${onChange} />
      <strong>${file ? html`<bdi>${file.name}</bdi>, ${bytes(file.body.size)}` : "Drop a problem file here, or choose one"}</strong>
      <small>${file ? "Drop or choose another to replace it." : "Max-cut, QUBO, Ising, LP, matrices, dimod and more. It may end in .gz, .bz2 or .xz."}</small>
    </label>
    ${file && html`<${Chosen} key=${file.key} file=${file} />`}`;
}
