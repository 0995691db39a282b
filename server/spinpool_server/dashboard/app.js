// The frame around every page: who is signed in, which page the address names, and what has gone wrong.

import { render } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { failure } from "./actions.js";
import { request, sentence, session, signOut } from "./api.js";
import { Dialogs } from "./dialogs.js";
import { guardInput } from "./input.js";
import { JobPage } from "./pages/job.js";
import { JobsPage } from "./pages/jobs.js";
import { OverviewPage } from "./pages/overview.js";
import { RunPage, takeDroppedFiles } from "./pages/run.js";
import { SignInPage } from "./pages/sign_in.js";
import { UsagePage } from "./pages/usage.js";
import { UsersPage } from "./pages/users.js";
import { Hint, Loaded, Problem, Title, withCode } from "./parts.js";
import { outages, usePolled } from "./polling.js";
import { html, shared } from "./view.js";

const HUNG_SECONDS = 5;
const PAGES = {
  "": { text: "Overview", Page: OverviewPage },
  jobs: { text: "Jobs", Page: JobsPage },
  job: { Page: JobPage },
  run: { text: "Run a file", Page: RunPage },
  usage: { text: "Usage", Page: UsagePage },
  users: { text: "Users", Page: UsersPage, isForAdmin: true },
};

const address = shared(location.hash);
addEventListener("hashchange", () => address.set(location.hash));

function Notices() {
  const [outage, failed] = [outages.use().toSorted((a, b) => a.since - b.since)[0], failure.use()];
  return html`
    <div class="notices">
      ${outage && html`
        <p class="notice warn" role="alert">
          ${sentence(outage.error.message)} What you see is from before ${outage.since.toLocaleTimeString("sv")}. Trying again…
        </p>`}
      ${failed && html`
        <div class="notice bad" role="alert">
          <p>${withCode(failed)}</p>
          <button type="button" onClick=${() => failure.set(null)}>Dismiss</button>
        </div>`}
    </div>`;
}

const Header = ({ children }) => html`<header><a class="brand" href="#"><img src="static/icon.svg" alt="" />spinpool</a>${children}</header>`;

const NoSuchPage = () => html`<${Title} text="No such page" /><${Hint}>Go to the <a href="#">overview</a>.<//>`;

function Guarded({ children }) {
  const [error] = useErrorBoundary(reportError);
  return error ? html`<${Problem} text="This page could not be drawn: ${error.message}" />` : children;
}

function SignedIn() {
  const [, name, id = "", search] = address.use().match(/^#?([^/?]*)(?:\/([^?]*))?(.*)/s);
  const polled = usePolled("status", (signal) => request("GET", "status", { signal, seconds: HUNG_SECONDS }));
  const status = polled.data;
  const isAdmin = status?.user === "admin";
  const allowed = Object.entries(PAGES).filter(([, page]) => isAdmin || !page.isForAdmin);
  const Page = new Map(allowed).get(name)?.Page ?? NoSuchPage;
  const link = ([to, { text }]) => text && html`<a href="#${to}" aria-current=${to === name ? "page" : undefined}>${text}</a>`;
  const leave = () => {
    failure.set(null);
    signOut();
  };
  return html`
    <${Header}>
      <nav aria-label="Pages">${allowed.map(link)}</nav>
      <div class="me"><bdi>${status?.user}</bdi><button type="button" onClick=${leave}>Sign out</button></div>
    <//>
    <${Notices} />
    <main tabindex="-1" class=${outages.use().length ? "stale" : ""}>
      <${Loaded} from=${polled}>
        ${() => html`<${Guarded} key="${name}/${id}"><${Page} status=${status} isAdmin=${isAdmin} id=${id} search=${search} /><//>`}
      <//>
    </main>`;
}

function App() {
  const { token, reason } = session.use();
  return html`
    ${token ? html`<${SignedIn} key=${token} />` : html`<${Header} /><main><${SignInPage} reason=${reason} /></main>`}
    <${Dialogs} />`;
}

guardInput();
takeDroppedFiles();
render(html`<${App} />`, document.getElementById("app"));
