// Keeps what is shown fresh, and knows when it is not.

import { useEffect, useState } from "preact/hooks";
import { shared } from "./view.js";

const RETRY_SECONDS = 2;
const REST_FACTOR = 10; // so that repeating a slow search takes little of the pool's time
const LONGEST_REST_SECONDS = 10;

// What each poll that is being tried again last ran into.
export const outages = shared([]);

const wakers = new Set();
export const refresh = () => wakers.forEach((wake) => wake());
document.addEventListener("visibilitychange", () => document.hidden || refresh());

function note(poll, error) {
  const [own, others] = [true, false].map((is) => outages.get().filter((outage) => (outage.poll === poll) === is));
  if (error) outages.set([...others, { poll, error, since: own[0]?.since ?? new Date() }]);
  else if (own.length) outages.set(others);
}

// Calls `load(signal)` every few `seconds`, until `isFinal(data)`, and anew whenever `key` changes.
// Meanwhile `data` is still that of the key before, and `isCurrent` is false.
export function usePolled(key, load, { seconds = 2, isSearch = false, isFinal = () => false } = {}) {
  const [state, setState] = useState({});
  useEffect(() => {
    let timer, running;
    function pause() {
      clearTimeout(timer);
      running?.abort();
    }
    function stop() {
      pause();
      wakers.delete(poll);
    }
    async function poll() {
      pause();
      const { signal } = (running = new AbortController());
      const started = performance.now();
      const { data, error } = await load(signal).then((data) => ({ data }), (error) => ({ error }));
      if (signal.aborted) return;
      note(poll, error?.isPassing && error);
      if (!error?.isPassing) setState({ key, data, error });
      if (error ? !error.isPassing && seconds === Infinity : seconds === Infinity || isFinal(data)) return stop();
      const rest = isSearch ? Math.min((REST_FACTOR * (performance.now() - started)) / 1000, LONGEST_REST_SECONDS) : 0;
      timer = setTimeout(() => document.hidden || poll(), 1000 * (error?.isPassing ? RETRY_SECONDS : Math.max(seconds, rest)));
    }
    wakers.add(poll);
    poll();
    return () => {
      stop();
      note(poll, null);
    };
  }, [key]);
  return { ...state, isCurrent: state.key === key };
}

export const useLoaded = (key, load) => usePolled(key, load, { seconds: Infinity });
