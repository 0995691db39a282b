// All jobs. The filters and the page are kept in the address, so that it can be shared, and Back works.

import { useEffect, useRef, useState } from "preact/hooks";
import { get, query } from "../api.js";
import { JobTable, MARKS, Mark } from "../job_table.js";
import { Card, Facts, Field, Loaded, Title, binder, quiet } from "../parts.js";
import { useLoaded, usePolled } from "../polling.js";
import { html } from "../view.js";
import { counted } from "../words.js";

const PAGE = 25;
const TYPING_MS = 250;
const FILTERS = ["text", "show", "sampler", "user"];
const SHOWN = new Map([
  ["", ["Any status", {}]],
  ["open", ["Queued or running", { status: ["queued", "running"] }]],
  ...["queued", "running", "done", "failed", "cancelled"].map((status) => [status, [status[0].toUpperCase() + status.slice(1), { status }]]),
  ["unconverged", ["Not converged", { converged: false }]],
]);

// One more than a page, to learn whether there is another. Text that could start an id is tried as one too.
async function find({ text, show, sampler, user }, before, isAdmin, signal) {
  const common = { ...SHOWN.get(show)?.[1], sampler, user: isAdmin ? user || "*" : "", before, limit: PAGE + 1 };
  const searches = [{ label: text.trim() }, /^[0-9a-f]{6,32}$/i.test(text.trim()) && { id: text.trim() }].filter(Boolean);
  const found = await Promise.all(searches.map((search) => get(`jobs${query({ ...common, ...search })}`, signal)));
  const distinct = [...new Map(found.flat().map((job) => [job.id, job])).values()];
  return found.length > 1 ? distinct.sort((a, b) => (a.submitted_at < b.submitted_at ? 1 : -1)) : distinct;
}

function Filters({ filters, isAdmin }) {
  const [values, setValues] = useState(filters);
  const samplers = useLoaded("samplers", (signal) => get("samplers", signal)).data ?? [];
  const users = useLoaded("users", async (signal) => (isAdmin ? get("users", signal) : [])).data ?? [];
  const [typed, shown] = [query(values), query(filters)];
  const sent = useRef(); // when this comes back as the address, more may have been typed
  useEffect(() => {
    if (shown !== sent.current) setValues(filters);
    sent.current = null;
  }, [shown]);
  useEffect(() => {
    const timer = typed !== shown && setTimeout(() => location.replace(`#jobs${(sent.current = typed)}`), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const bind = binder(values, setValues);
  const named = (any, all) => [["", any], ...all.map(({ name }) => [name, name])];
  return html`
    <form class="fields filters" role="search" onSubmit=${(event) => event.preventDefault()}>
      <${Field} label="Label or id" type="search" placeholder="Any part of a label" autocomplete="off" maxlength="1024" ...${bind("text")} />
      <${Field} label="Status" choices=${[...SHOWN].map(([value, [text]]) => [value, text])} ...${bind("show")} />
      <${Field} label="Sampler" choices=${named("Any sampler", samplers)} ...${bind("sampler")} />
      ${isAdmin && html`<${Field} label="User" choices=${named("Everyone", users)} ...${bind("user")} />`}
    </form>`;
}

export function JobsPage({ isAdmin, search }) {
  const given = new URLSearchParams(search);
  const filters = Object.fromEntries(FILTERS.map((name) => [name, given.get(name) ?? ""]));
  const trail = given.getAll("before"); // where each page so far has ended
  const polled = usePolled(search, (signal) => find(filters, trail.at(-1), isAdmin, signal), { isSearch: true });
  const pageLink = (text, before) => html`<a key=${text} class="button" href="#jobs${query({ ...filters, before })}">${text}</a>`;
  const empty = trail.length ? "There are no older jobs." : query(filters) ? "No job matches." : html`There are no jobs yet. <a href="#run">Run a file</a>.`;
  const list = (jobs) => html`
    <div aria-busy=${!polled.isCurrent}><${JobTable} jobs=${jobs.slice(0, PAGE)} withUsers=${isAdmin} empty=${empty} /></div>
    <nav class="spread" aria-label="Pages of jobs" tabindex="-1">
      <span role="status">${quiet(polled.isCurrent ? `Page ${trail.length + 1}, ${counted(Math.min(jobs.length, PAGE), "job")}` : "Searching…")}</span>
      <div class="buttons">
        ${trail.length > 1 && pageLink("Newest", [])}
        ${trail.length > 0 && pageLink("Newer", trail.slice(0, -1))}
        ${jobs.length > PAGE && pageLink("Older", polled.isCurrent ? [...trail, jobs[PAGE - 1].submitted_at] : trail)}
      </div>
    </nav>`;
  return html`
    <${Title} text=${isAdmin ? "Jobs" : "Your jobs"} />
    <${Card}>
      <${Filters} filters=${filters} isAdmin=${isAdmin} />
      <${Loaded} from=${polled}>${list}<//>
    <//>
    <details>
      <summary>What the marks on finished jobs mean</summary>
      <${Facts} entries=${Object.values(MARKS).map((mark) => [html`<${Mark} mark=${mark} />`, mark[2]])} />
    </details>`;
}
