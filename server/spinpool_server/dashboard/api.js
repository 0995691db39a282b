// The REST routes. The token lives in this tab's sessionStorage, and goes in a header, never in a cookie.

import { shared } from "./view.js";

const PATIENCE_SECONDS = 30;
const PASSING_STATUSES = [429, 502, 503, 504];

export const session = shared({ token: sessionStorage.getItem("token") });

export function signIn(token) {
  sessionStorage.setItem("token", token);
  session.set({ token });
}

export function signOut(reason) {
  sessionStorage.removeItem("token");
  session.set({ reason });
}

export const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");

// Leaves out what has no value, and repeats a name for each entry of a list.
export function query(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const text = String(new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== "")));
  return text && `?${text}`;
}

// The errors that it throws have `isPassing` if the same request may work later.
export async function request(method, path, options = {}) {
  const { json, body = JSON.stringify(json), seconds = PATIENCE_SECONDS, read = "json", token = session.get().token } = options;
  const headers = { Authorization: `Bearer ${token}`, ...options.headers };
  const signal = AbortSignal.any([AbortSignal.timeout(1000 * seconds), options.signal].filter(Boolean));
  function unanswered() {
    throw Object.assign(new Error("the pool does not answer."), { isPassing: true, mayHaveActed: method !== "GET" });
  }
  const reply = await fetch(`v1/${path}`, { method, headers, body, signal, cache: "no-store" }).catch(unanswered);
  if (reply.ok) return reply[read]().catch(unanswered);
  const { detail = `the pool answered ${reply.status}.` } = await reply.json().catch(() => ({}));
  if (reply.status === 401 && token === session.get().token) signOut(`You were signed out. ${sentence(detail)}`);
  throw Object.assign(new Error(detail), { status: reply.status, isPassing: PASSING_STATUSES.includes(reply.status) });
}

export const get = (path, signal) => request("GET", path, { signal });

// A link cannot carry the token, so the file passes through the page.
export async function download(path, name) {
  const href = URL.createObjectURL(await request("GET", path, { read: "blob", seconds: 3600 }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
