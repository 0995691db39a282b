// Modal dialogs. They belong to no page, so a refresh or a change of address leaves them as they are.

import { useLayoutEffect, useRef } from "preact/hooks";
import { act } from "./actions.js";
import { html, shared } from "./view.js";

const open = shared([]);
let count = 0;

// `Content` is a component, and is given `close`. Escape does not close a dialog that `insists`.
export function showDialog(title, Content, { insists = false } = {}) {
  open.set([...open.get(), { id: `dialog-${++count}`, title, Content, insists }]);
}

// Asks first, with the focus on the answer that changes nothing.
export function confirmThen({ title, text, yes, no, what }, work) {
  showDialog(title, ({ close }) => {
    const agree = () => {
      close();
      act(what, work);
    };
    return html`
      <p>${text}</p>
      <div class="buttons">
        <button type="button" autofocus onClick=${close}>${no}</button>
        <button type="button" class="danger" onClick=${agree}>${yes}</button>
      </div>`;
  });
}

function Dialog({ id, title, Content, insists }) {
  const element = useRef();
  useLayoutEffect(() => element.current.showModal(), []);
  const forget = () => open.set(open.get().filter((dialog) => dialog.id !== id));
  return html`
    <dialog ref=${element} aria-labelledby=${id} closedby=${insists ? "none" : "closerequest"} onClose=${forget}
      onCancel=${(event) => insists && event.preventDefault()}>
      <h2 id=${id}>${title}</h2>
      <${Content} close=${() => element.current?.close()} />
    </dialog>`;
}

export const Dialogs = () => open.use().map((dialog) => html`<${Dialog} key=${dialog.id} ...${dialog} />`);
