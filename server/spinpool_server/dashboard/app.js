// Signs in, picks the page from the address, and keeps it fresh.

import { get, session } from "./api.js";
import { el, update } from "./dom.js";
import { jobPage } from "./job.js";
import { overviewPage } from "./overview.js";
import { usersPage } from "./users.js";

const REFRESH_MS = 1500;
const find = (selector) => document.querySelector(selector);
let page, timer, actionError, latest = 0;

function showTrouble(error) {
  find("#trouble").textContent = error?.message ?? "";
  find("#trouble").hidden = !error;
}

// A page is `live`, which is drawn anew each time, and `fixed` parts such as forms, which are not.
function open() {
  const [name, id] = location.hash.slice(1).split("/");
  page = name === "users" ? usersPage() : name === "job" ? jobPage(id) : overviewPage();
  actionError = null;
  find("main").replaceChildren(...(session.token ? [el("div", { id: "live" }), ...(page.fixed ?? [])] : []));
  find("#sign-in").hidden = Boolean(session.token);
  find("nav").hidden = true;
  find("#to-overview").ariaCurrent = name ? null : "page";
  find("#to-users").ariaCurrent = name === "users" ? "page" : null;
  showTrouble(null);
  refresh();
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++latest;
  if (!session.token) return;
  try {
    const status = await get("status");
    if (mine !== latest) return;
    find("nav").hidden = false;
    find("#me").textContent = status.user;
    find("#to-users").hidden = status.user !== "admin";
    const parts = await page.live(status);
    if (mine !== latest) return;
    update(find("#live"), el("div", { id: "live", class: "stack" }, parts));
    showTrouble(actionError);
  } catch (error) {
    if (mine !== latest) return;
    if (error.status === 401) signIn(null);
    showTrouble(error);
  }
  if (!document.hidden) timer = setTimeout(refresh, REFRESH_MS);
}

function signIn(token) {
  session.token = token;
  open();
}

find("#sign-in").onsubmit = (event) => {
  event.preventDefault();
  const token = event.target.token.value.trim();
  event.target.reset();
  if (/^[!-~]+$/.test(token)) signIn(token);
  else showTrouble(new Error("A token has only plain letters, digits and signs."));
};
find("#sign-out").onclick = () => signIn(null);
addEventListener("hashchange", open);
addEventListener("visibilitychange", refresh);
addEventListener("acted", (event) => {
  actionError = event.detail;
  refresh();
});
open();
