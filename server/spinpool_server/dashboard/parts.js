// The pieces that pages are made of.

import { useEffect, useId, useRef } from "preact/hooks";
import { useAction } from "./actions.js";
import { html } from "./view.js";

let hasNavigated = false;
addEventListener("hashchange", () => (hasNavigated = true));

// Takes the focus on a change of page, as a page load would.
export function Title({ text, children }) {
  const heading = useRef();
  useEffect(() => void (document.title = `${text.slice(0, 80)} · spinpool`), [text]);
  useEffect(() => void (hasNavigated && heading.current.focus()), []);
  return html`<div class="spread"><h1 ref=${heading} tabindex="-1"><bdi>${text}</bdi></h1>${children}</div>`;
}

export function Card({ title, tools, children }) {
  const id = useId();
  return html`
    <section class="card" tabindex="-1" aria-labelledby=${title && id}>
      ${title && html`<div class="spread"><h2 id=${id}>${title}</h2>${tools}</div>`}
      ${children}
    </section>`;
}

export const quiet = (text) => html`<span class="quiet">${text}</span>`;
export const Hint = ({ children }) => html`<p class="quiet">${children}</p>`;
export const Badge = ({ tone, children, title }) => html`<span class="badge ${tone}" title=${title}>${children}</span>`;

// The pool's messages mark names with backticks.
export const withCode = (text) => text.split(/`([^`]*)`/).map((part, place) => (place % 2 ? html`<code>${part}</code>` : part));

export function Problem({ text }) {
  const element = useRef();
  useEffect(() => void element.current?.scrollIntoView({ block: "nearest" }), [text]);
  return text && html`<p ref=${element} class="problem" role="alert">${withCode(text)}</p>`;
}

// What `usePolled` gave, drawn by `children`, or else why it is not there.
export function Loaded({ from: { data, error }, children }) {
  return error ? html`<${Problem} text=${error.message} />` : data ? children(data) : html`<${Hint}>Loading…<//>`;
}

// A busy button is not `disabled`, which would drop the focus.
export function ActionButton({ what, work, children }) {
  const [run, isBusy] = useAction(what, work);
  return html`<button type="button" aria-disabled=${isBusy} onClick=${run}>${children}</button>`;
}

// `columns` are `[heading, cell(row), class]`. Rows are known by `keyOf`, so each keeps its own buttons and focus.
export function Table({ columns, rows, keyOf, empty, kind = "" }) {
  if (!rows.length) return html`<${Hint}>${empty}<//>`;
  const shown = columns.filter(Boolean);
  return html`
    <table class=${kind}>
      <thead><tr>${shown.map(([heading, , style]) => html`<th scope="col" class=${style}><span>${heading}</span></th>`)}</tr></thead>
      <tbody>
        ${rows.map((row) => html`
          <tr key=${keyOf(row)} tabindex="-1">
            ${shown.map(([heading, cell, style]) => html`<td data-heading=${heading} class=${style}>${cell(row)}</td>`)}
          </tr>`)}
      </tbody>
    </table>`;
}

// `entries` are `[name, value, explanation]`. Those with no value are left out.
export function Facts({ entries, kind }) {
  const known = entries.filter((entry) => entry && (entry[1] ?? false) !== false);
  return html`<dl class=${kind}>${known.map(([name, value, why]) => html`<div><dt>${name}</dt><dd>${value}${why && html`<small>${why}</small>`}</dd></div>`)}</dl>`;
}

// With `choices`, which are `[value, text]`, it is a select; otherwise an input.
export function Field({ label, hint, choices, ...attributes }) {
  const id = useId();
  const all = { id, "aria-describedby": hint && `${id}-hint`, ...attributes };
  return html`
    <div class="field">
      <label for=${id}>${label}</label>
      ${choices ? html`<select ...${all}>${choices.map(([value, text]) => html`<option key=${value} value=${value}>${text}</option>`)}</select>` : html`<input ...${all} />`}
      ${hint && html`<small id="${id}-hint">${hint}</small>`}
    </div>`;
}

// The attributes that tie a field to one entry of a component's state.
export const binder = (values, setValues) => (name) => ({
  name,
  value: values[name],
  onInput: ({ target }) => setValues({ ...values, [name]: target.value }),
});
