// The admin's page: add users, set quotas, replace tokens, disable and enable.

import { useRef, useState } from "preact/hooks";
import { AccountTable } from "../accounts.js";
import { act, failure, useAction } from "../actions.js";
import { get, request } from "../api.js";
import { confirmThen, showDialog } from "../dialogs.js";
import { Card, Field, Hint, Loaded, Problem, Title, binder } from "../parts.js";
import { usePolled } from "../polling.js";
import { html } from "../view.js";

const NEW_QUOTA = { cpu_seconds: null, qpu_seconds: 0, period: "month" };

const pathOf = (name) => `users/${encodeURIComponent(name)}`;
const change = (name, json) => request("PATCH", pathOf(name), { json });

function showToken({ name, token }) {
  function Token({ close }) {
    const [field, [outcome, setOutcome]] = [useRef(), useState("")];
    async function copy() {
      field.current.select();
      // A page on plain HTTP has no `navigator.clipboard`.
      const isCopied = await navigator.clipboard?.writeText(token).then(() => true, () => false) || document.execCommand("copy");
      setOutcome(isCopied ? "Copied." : "It is selected. Copy it with your keyboard.");
    }
    return html`
      <p>Copy it now. The pool keeps only its hash, so it cannot be shown again.</p>
      <input ref=${field} class="token" aria-label="New token" readonly autofocus value=${token} onFocus=${({ target }) => target.select()} />
      <${Hint}>They sign in here with it, or run <code>spinpool login ${new URL(".", location).href.slice(0, -1)}</code>.<//>
      <div class="buttons">
        <span role="status">${outcome}</span>
        <button type="button" class="primary" onClick=${copy}>Copy</button>
        <button type="button" onClick=${close}>Done</button>
      </div>`;
  }
  showDialog(`Token for ${name}`, Token, { insists: true });
}

// Only what was edited is sent, so the rest stays exactly as it is.
function QuotaForm({ name, quota, save, close }) {
  const before = { cpu_seconds: String(quota.cpu_seconds ?? ""), qpu_seconds: String(quota.qpu_seconds ?? ""), period: quota.period };
  const [values, setValues] = useState({ name: "", ...before });
  const [problem, setProblem] = useState();
  const form = useRef();
  const parse = (field, text) => (field === "period" ? text : text === "" ? null : Number(text));
  const [submit, isBusy] = useAction(name ? "save the quota" : "add the user", async () => {
    const edited = Object.keys(before).filter((field) => values[field] !== before[field]);
    await save(Object.fromEntries(edited.map((field) => [field, parse(field, values[field])])), values.name.trim());
    close();
  }, (text) => (form.current ? setProblem : failure.set)(text));
  const bind = binder(values, setValues);
  const seconds = { type: "number", min: "0", step: "any" };
  const unlimited = { placeholder: "no limit", hint: "Leave it empty for no limit." };
  return html`
    <form ref=${form} class="stack" onSubmit=${submit}>
      ${!name && html`<${Field} label="Name" required maxlength="64" autocomplete="off" ...${bind("name")} />`}
      <${Field} label="CPU seconds" ...${seconds} ...${unlimited} ...${bind("cpu_seconds")} />
      <${Field} label="QPU seconds" ...${seconds} ...${name === "admin" ? unlimited : { required: true }} ...${bind("qpu_seconds")} />
      <${Field} label="In each" choices=${["month", "week", "day"].map((period) => [period, period])} ...${bind("period")} />
      <${Problem} text=${problem} />
      <div class="buttons">
        <button type="button" onClick=${close}>Close</button>
        <button class="primary" aria-disabled=${isBusy}>${name ? "Save" : "Add user"}</button>
      </div>
    </form>`;
}

function addUser() {
  const save = async (quota, name) => showToken(await request("POST", "users", { json: { name, quota } }));
  showDialog("Add a user", ({ close }) => html`<${QuotaForm} quota=${NEW_QUOTA} save=${save} close=${close} />`);
}

function editQuota({ name, quota }) {
  const save = (quota) => change(name, { quota });
  showDialog(`Quota of ${name}`, ({ close }) => html`<${QuotaForm} name=${name} quota=${quota} save=${save} close=${close} />`);
}

function replaceToken({ name }) {
  const question = {
    title: `Replace the token of ${name}?`,
    text: "Their present token will stop working at once, in every program that uses it.",
    yes: "Replace the token",
    no: "Keep it",
    what: `replace the token of ${name}`,
  };
  confirmThen(question, async () => showToken(await request("POST", `${pathOf(name)}/token`)));
}

function disable({ name }) {
  const question = {
    title: `Disable ${name}?`,
    text: "Their token will be refused until you enable them again. Their jobs go on, and their results stay.",
    yes: "Disable the user",
    no: "Leave enabled",
    what: `disable ${name}`,
  };
  confirmThen(question, () => change(name, { disabled: true }));
}

const enable = ({ name }) => act(`enable ${name}`, () => change(name, { disabled: false }));

function actions(account) {
  const button = (text, work) => html`<button type="button" aria-label="${text}: ${account.name}" onClick=${() => work(account)}>${text}</button>`;
  return html`
    <div class="buttons">
      ${button("Quota", editQuota)}
      ${account.name !== "admin" && [button("New token", replaceToken), account.disabled ? button("Enable", enable) : button("Disable", disable)]}
    </div>`;
}

export function UsersPage() {
  const accounts = usePolled("users", (signal) => get("users", signal));
  return html`
    <${Title} text="Users"><button type="button" class="primary" onClick=${addUser}>Add a user</button><//>
    <${Card}><${Loaded} from=${accounts}>${(found) => html`<${AccountTable} accounts=${found} actions=${actions} />`}<//><//>`;
}
