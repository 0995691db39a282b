// Charts, drawn by Chart.js. A canvas says nothing to a screen reader, so each has its numbers as a table too.

import { useEffect, useRef, useState } from "preact/hooks";
import { html, shared } from "./view.js";
import { precise } from "./words.js";

// Okabe and Ito's colours, which stay apart for colour-blind readers. The last is for "others".
export const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#c9bd2e", "#8a93a5"];

const darkness = matchMedia("(prefers-color-scheme: dark)");
const isDark = shared(darkness.matches);
darkness.addEventListener("change", () => isDark.set(darkness.matches));

function configuration(canvas, { labels, series, x, y, stacked = false, fromZero = true, range, counts = false }) {
  const { color, borderColor, fontFamily } = getComputedStyle(canvas);
  Chart.defaults.font.family = fontFamily;
  const axis = (text, ticks) => ({ stacked, title: { display: true, text, color }, ticks: { color, ...ticks }, border: { display: false } });
  const isScale = typeof labels[0] === "number";
  const points = (data) => (isScale ? data.map((y, place) => ({ x: labels[place], y })).sort((a, b) => a.x - b.x) : data);
  const datasets = series.map(({ colour = COLOURS[0], type = "bar", data, ...rest }) => ({ type, data: points(data), backgroundColor: colour, borderColor: colour, ...rest }));
  return {
    data: { labels: isScale ? [] : labels, datasets },
    options: {
      animation: false,
      maintainAspectRatio: false,
      locale: "en",
      interaction: { mode: "index", intersect: false },
      datasets: { bar: { categoryPercentage: 0.92, barPercentage: 1, maxBarThickness: 64 }, line: { borderWidth: 2, pointRadius: 2.5 } },
      scales: {
        x: { ...axis(x, { maxRotation: 0, autoSkipPadding: 18, includeBounds: false }), type: isScale ? "linear" : "category", grid: { display: false } },
        y: { ...axis(y, { maxTicksLimit: 6, precision: counts ? 0 : undefined }), grid: { color: borderColor }, beginAtZero: fromZero, ...range },
      },
      plugins: {
        legend: { display: series.length > 1, position: "bottom", labels: { color, boxWidth: 12 } },
        tooltip: { filter: ({ raw }) => !stacked || raw > 0 },
      },
    },
  };
}

function Numbers({ labels, series, x, text = precise }) {
  return html`
    <div class="numbers" tabindex="0" role="group" aria-label="The chart's numbers">
      <table>
        <thead><tr><th scope="col">${x}</th>${series.map(({ label }) => html`<th scope="col">${label}</th>`)}</tr></thead>
        <tbody>
          ${labels.map((label, place) => html`
            <tr><th scope="row">${typeof label === "number" ? precise(label) : label}</th>${series.map(({ data }) => html`<td>${[data[place]].flat().map((value) => text(value)).join(" to ")}</td>`)}</tr>`)}
        </tbody>
      </table>
    </div>`;
}

// `series` are `{ label, data, type, colour }`, with an entry of `data` for each of the `labels`.
// Labels that are numbers are drawn to scale.
export function Plot(plot) {
  const [canvas, chart] = [useRef(), useRef()];
  const [hasNumbers, setNumbers] = useState(false);
  useEffect(() => {
    const { data, options } = configuration(canvas.current, plot);
    chart.current ??= new Chart(canvas.current, { type: "bar" });
    Object.assign(chart.current, { data, options }).update();
  }, [JSON.stringify(plot), isDark.use()]);
  useEffect(() => () => chart.current?.destroy(), []);
  return html`
    <div class="plot"><canvas ref=${canvas} role="img" aria-label="${plot.y} by ${plot.x.toLowerCase()}"></canvas></div>
    <details onToggle=${({ target }) => setNumbers(target.open)}>
      <summary>Show the numbers</summary>
      ${hasNumbers && html`<${Numbers} ...${plot} />`}
    </details>`;
}
