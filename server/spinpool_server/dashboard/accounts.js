// What users have spent: against their quotas, and by day.

import { get, query } from "./api.js";
import { COLOURS, Plot } from "./charts.js";
import { Badge, Hint, Loaded, Table, quiet } from "./parts.js";
import { usePolled } from "./polling.js";
import { html } from "./view.js";
import { bytes, exactly, rounded, whole } from "./words.js";

export const MEASURES = { cpu_seconds: "CPU seconds", qpu_seconds: "QPU seconds", jobs: "Jobs" };
const DAY_MS = 86_400_000;

function spending(name, used, quota, reserved = 0) {
  if (quota === 0 && !used) return quiet("none granted");
  const limit = quota === null ? "s, no limit" : `of ${exactly(quota)} s`;
  const bar = { max: quota, value: used + reserved, low: 0.75 * quota, high: 0.95 * quota, optimum: 0 };
  return html`
    <div>
      ${rounded(used)} ${quiet(limit + (reserved ? `, ${rounded(reserved)} reserved` : ""))}
      ${quota > 0 && html`<meter aria-label="${name} quota used" ...${bar}></meter>`}
    </div>`;
}

export function AccountTable({ accounts, actions }) {
  const columns = [
    ["User", ({ name, disabled }) => html`<bdi>${name}</bdi> ${disabled && html`<${Badge} tone="bad">disabled<//>`}`, "name"],
    ["Period", ({ quota }) => (quota.period === "day" ? "today" : `this ${quota.period}`)],
    ["Jobs", ({ jobs }) => whole(jobs)],
    ["CPU", (account) => spending("CPU", account.cpu_seconds, account.quota.cpu_seconds)],
    ["QPU", (account) => spending("QPU", account.qpu_seconds, account.quota.qpu_seconds, account.qpu_seconds_reserved)],
    ["Stored", (account) => bytes(account.stored_bytes)],
    actions && ["Actions", actions, "actions"],
  ];
  return html`<${Table} kind="records" columns=${columns} rows=${accounts} keyOf=${({ name }) => name} />`;
}

// The heaviest users have a colour each, in the order of their names, and the rest share one.
function seriesOf(ledger, dates, measure) {
  const byUser = [...Map.groupBy(ledger.filter((line) => line[measure] > 0), (line) => line.user)];
  const total = (lines) => lines.reduce((sum, line) => sum + line[measure], 0);
  byUser.sort(([, a], [, b]) => total(b) - total(a));
  const rest = byUser.length > COLOURS.length ? byUser.splice(COLOURS.length - 1) : [];
  byUser.sort(([a], [b]) => a.localeCompare(b));
  if (rest.length) byUser.push([`${rest.length} others`, rest.flatMap(([, lines]) => lines)]);
  return byUser.map(([label, lines], place) => {
    const byDate = Map.groupBy(lines, (line) => line.date);
    return { label, colour: COLOURS[place], data: dates.map((date) => total(byDate.get(date) ?? [])) };
  });
}

export function UsageChart({ days, measure }) {
  const dates = Array.from({ length: days }, (_, day) => new Date(Date.now() - (days - 1 - day) * DAY_MS).toISOString().slice(0, 10));
  const path = `usage/days${query({ since: dates[0] })}`;
  const ledger = usePolled(path, (signal) => get(path, signal), { seconds: 10 });
  function draw(lines) {
    const series = seriesOf(lines, dates, measure);
    if (!series.length) return html`<${Hint}>Nothing was billed as ${MEASURES[measure]} in the last ${days} days.<//>`;
    const labels = dates.map((date) => new Date(date).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" }));
    return html`<${Plot} stacked labels=${labels} series=${series} x="Day (UTC)" y=${MEASURES[measure]} counts=${measure === "jobs"} text=${rounded} />`;
  }
  return html`<${Loaded} from=${ledger}>${draw}<//>`;
}
