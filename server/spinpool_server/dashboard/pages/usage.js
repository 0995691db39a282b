// Usage by user and day, and what is left of each quota.

import { useState } from "preact/hooks";
import { AccountTable, MEASURES, UsageChart } from "../accounts.js";
import { download, get } from "../api.js";
import { ActionButton, Card, Field, Hint, Loaded, Title, binder } from "../parts.js";
import { usePolled } from "../polling.js";
import { html } from "../view.js";

export function UsagePage({ isAdmin }) {
  const [view, setView] = useState({ measure: "cpu_seconds", days: "30" });
  const accounts = usePolled("accounts", (signal) => get(isAdmin ? "users" : "usage", signal), { seconds: 5 });
  const bind = binder(view, setView);
  return html`
    <${Title} text=${isAdmin ? "Usage" : "Your usage"}>
      <${ActionButton} what="download the usage" work=${() => download("usage?format=csv", "usage.csv")}>Download CSV<//>
    <//>
    <${Card} title=${isAdmin ? "By user and day" : "By day"}>
      <div class="fields">
        <${Field} label="Show" choices=${Object.entries(MEASURES)} ...${bind("measure")} />
        <${Field} label="For the last" choices=${["7", "30", "90", "365"].map((days) => [days, `${days} days`])} ...${bind("days")} />
      </div>
      <${UsageChart} days=${Number(view.days)} measure=${view.measure} />
    <//>
    <${Card} title="Quotas">
      <${Loaded} from=${accounts}>${(found) => html`<${AccountTable} accounts=${[found].flat()} />`}<//>
      <${Hint}>Quotas count running jobs too. The chart counts a job only once it has ended.<//>
    <//>`;
}
