// The admin's page: add users, set quotas, rotate tokens, disable and enable.

import { action, call, get } from "./api.js";
import { button, card, el, quiet } from "./dom.js";
import { accountsTable } from "./overview.js";

const pathOf = (name) => `users/${encodeURIComponent(name)}`;

function quotaForm(title, account, submit, ...more) {
  const field = (text, name, attributes) => el("label", {}, text, el("input", { name, ...attributes }));
  const seconds = (value) => ({ type: "number", min: 0, step: "any", placeholder: "no limit", value });
  const quota = account?.quota ?? { cpu_seconds: null, qpu_seconds: 0, period: "month" };
  const periods = ["month", "week", "day"].map((period) => el("option", { selected: period === quota.period }, period));
  const onsubmit = action(async ({ target }) => {
    const { name, cpu, qpu, period } = Object.fromEntries(new FormData(target));
    await submit({ cpu_seconds: cpu === "" ? null : Number(cpu), qpu_seconds: Number(qpu), period }, name?.trim());
    target.reset();
  });
  return card(title, el("form", { class: "fields", onsubmit },
    !account && field("Name", "name", { required: true, maxlength: 64 }),
    field("CPU seconds", "cpu", seconds(quota.cpu_seconds)),
    field("QPU seconds", "qpu", { ...seconds(quota.qpu_seconds), placeholder: null, required: true }),
    el("label", {}, "Each", el("select", { name: "period" }, periods)),
    el("button", { class: "primary" }, account ? "Save" : "Add user"),
    more));
}

export function usersPage() {
  const panel = el("div", { hidden: true });
  const show = (content) => {
    panel.replaceChildren(content ?? "");
    panel.hidden = !content;
    panel.scrollIntoView({ block: "nearest" });
  };

  function showToken({ name, token }) {
    const heading = el("div", { class: "row" }, el("h2", {}, `Token for ${name}`), button("Done", () => show(null)));
    const secret = card(heading, el("code", {}, token), quiet("Copy it now. The pool keeps only its hash."));
    secret.classList.add("secret");
    show(secret);
  }

  function editQuota(account) {
    const save = async (quota) => {
      await call("PATCH", pathOf(account.name), { quota });
      show(null);
    };
    show(quotaForm(`Quota of ${account.name}`, account, save, button("Close", () => show(null))));
  }

  async function rotate({ name }) {
    if (confirm(`The present token of ${name} will stop working.`)) showToken(await call("POST", `${pathOf(name)}/token`));
  }

  const toggle = ({ name, disabled }) => call("PATCH", pathOf(name), { disabled: !disabled });
  const actions = (account) => [
    button("Quota", () => editQuota(account)),
    account.name !== "admin" && [
      button("New token", action(() => rotate(account))),
      button(account.disabled ? "Enable" : "Disable", action(() => toggle(account))),
    ],
  ];
  const add = async (quota, name) => showToken(await call("POST", "users", { name, quota }));
  return {
    fixed: [panel, quotaForm("Add a user", null, add)],
    live: async () => card("Users", accountsTable(await get("users"), actions)),
  };
}
