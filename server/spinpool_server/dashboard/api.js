// The REST routes. The token lives in this tab's sessionStorage, and goes in a header, never in a cookie.

export const session = {
  get token() { return sessionStorage.getItem("token"); },
  set token(value) { value ? sessionStorage.setItem("token", value) : sessionStorage.removeItem("token"); },
};

export async function request(method, path, body) {
  const headers = { Authorization: `Bearer ${session.token}`, "Content-Type": "application/json" };
  const reply = await fetch(`v1/${path}`, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The pool does not answer. Trying again…");
  });
  if (reply.ok) return reply;
  const problem = await reply.json().catch(() => ({ detail: `The pool answered ${reply.status}.` }));
  throw Object.assign(new Error(problem.detail), { status: reply.status });
}

export const call = async (...details) => (await request(...details)).json();
export const get = (path) => call("GET", path);

// Wraps what a button does, so that the page shows its outcome at once.
export const action = (work) => async (event) => {
  event.preventDefault();
  const error = await work(event).then(() => null, (failure) => failure);
  dispatchEvent(new CustomEvent("acted", { detail: error }));
};
