// What a button does runs once at a time, and is never tried again by itself.

import { useRef, useState } from "preact/hooks";
import { refresh } from "./polling.js";
import { shared } from "./view.js";

export const failure = shared(null);

// `what` completes "Could not …".
export async function act(what, work, report = failure.set) {
  report(null);
  try {
    await work();
  } catch (error) {
    const doubt = error.mayHaveActed ? " It may still have happened, so look before you try again." : "";
    if (error.status !== 401) report(`Could not ${what}: ${error.message}${doubt}`);
  }
  refresh();
}

export function useAction(what, work, report) {
  const [isBusy, setBusy] = useState(false);
  const running = useRef(false); // state would lag behind a second click
  async function run(event) {
    event.preventDefault();
    if (running.current) return;
    setBusy((running.current = true));
    await act(what, () => work(event), report);
    setBusy((running.current = false));
  }
  return [run, isBusy];
}
