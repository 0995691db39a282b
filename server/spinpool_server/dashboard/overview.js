// The first page: queues, workers, usage and recent jobs.

import { action, call, get, request } from "./api.js";
import { badge, button, card, el, moment, number, quiet, table } from "./dom.js";

export const isOpen = (job) => ["queued", "running"].includes(job.status);
export const cancelButton = (job) => button("Cancel", action(() => call("DELETE", `jobs/${job.id}`)));

function spending(used, quota, reserved = 0) {
  const limit = quota === null ? "s, no limit" : `of ${number(quota, 2)} s`;
  const held = reserved ? `, ${number(reserved, 2)} reserved` : "";
  const bar = { max: quota, value: used + reserved, low: 0.75 * quota, high: 0.95 * quota, optimum: 0 };
  return quota === 0 && !used ? quiet("none granted") : [`${number(used, 2)} `, quiet(limit + held), quota ? el("meter", bar) : null];
}

export function accountsTable(accounts, actions = () => null) {
  const rows = accounts.map((account) => [
    [account.name, " ", account.disabled && badge("disabled")],
    `this ${account.quota.period}`.replace("this day", "today"),
    number(account.jobs),
    spending(account.cpu_seconds, account.quota.cpu_seconds),
    spending(account.qpu_seconds, account.quota.qpu_seconds, account.qpu_seconds_reserved),
    `${number(account.stored_bytes / 1e6, 1)} MB`,
    el("div", { class: "actions" }, actions(account)),
  ]);
  return table(["User", "Period", "Jobs", "CPU", "QPU", "Stored", ""], rows);
}

function jobsTable(jobs, whenEmpty) {
  const rows = jobs.map((job) => [
    el("a", { href: `#job/${job.id}` }, el("code", {}, job.id.slice(0, 10))),
    badge(job.status),
    job.user,
    job.sampler,
    el("bdi", { title: job.label }, job.label),
    moment(job.submitted_at),
    el("div", { class: "actions" }, isOpen(job) && cancelButton(job)),
  ]);
  return table(["Job", "Status", "User", "Sampler", "Label", "Submitted", ""], rows, whenEmpty);
}

function tiles({ queues, workers }) {
  const atQpu = workers.filter((worker) => worker.samplers.includes("qpu")).length;
  const tile = (name, cpu, qpu) =>
    el("div", { class: "card" }, quiet(name), el("strong", {}, number(cpu + qpu)), quiet(`${number(cpu)} CPU, ${number(qpu)} QPU`));
  return el("div", { class: "tiles" },
    tile("Queued", queues.cpu.queued, queues.qpu.queued),
    tile("Running", queues.cpu.running, queues.qpu.running),
    tile("Workers", workers.length - atQpu, atQpu));
}

function workersTable(workers) {
  const rows = workers.map((worker) => [
    el("code", {}, worker.name.slice(0, 8)),
    worker.host,
    worker.samplers.includes("qpu") ? "QPU" : "CPU",
    worker.jobs ? `${worker.jobs} job${worker.jobs > 1 ? "s" : ""}` : quiet("idle"),
    `${number(worker.memory_bytes / 1e6)} MB`,
  ]);
  return table(["Worker", "Host", "Class", "Working on", "Memory"], rows, "No worker is running.");
}

async function downloadLedger() {
  const href = URL.createObjectURL(await (await request("GET", "usage?format=csv")).blob());
  el("a", { href, download: "usage.csv" }).click();
  URL.revokeObjectURL(href);
}

export const overviewPage = () => ({
  async live(status) {
    const everyone = status.user === "admin";
    const [accounts, recent] = await Promise.all([get(everyone ? "users" : "usage"), get("jobs?limit=15")]);
    const usage = el("div", { class: "row" }, el("h2", {}, "Usage"), button("Download CSV", action(downloadLedger)));
    return [
      tiles(status),
      card(everyone ? "Next and running" : "Your next and running jobs", jobsTable(status.jobs, "Nothing is waiting.")),
      card(usage, accountsTable([accounts].flat())),
      card("Workers", workersTable(status.workers)),
      card("Your latest ended jobs", jobsTable(recent.filter((job) => !isOpen(job)), "None yet.")),
    ];
  },
});
