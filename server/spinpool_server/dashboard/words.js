// Numbers and times as text. Nothing that is above zero is shown as zero.

export const whole = (value) => value.toLocaleString("en", { maximumFractionDigits: 0 });
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const precise = (value, digits = 10) => String(Number(value.toPrecision(digits)));
export const exactly = (value) => value.toLocaleString("en", { maximumSignificantDigits: 12 });
export const rounded = (value) => (Math.abs(value) >= 100 ? whole(value) : value.toLocaleString("en", { maximumSignificantDigits: 3 }));
export const moment = (time) => new Date(time).toLocaleString("sv");
export const shortId = (job) => job.id.slice(0, 10);

export function bytes(count) {
  const power = Math.min(Math.floor(Math.log10(Math.max(count, 1)) / 3), 3);
  return `${rounded(count / 1000 ** power)} ${["B", "kB", "MB", "GB"][power]}`;
}

export function duration(seconds) {
  const [size, unit] = seconds >= 7200 ? [3600, "h"] : seconds >= 120 ? [60, "min"] : seconds >= 1 ? [1, "s"] : [0.001, "ms"];
  return `${rounded(seconds / size)} ${unit}`;
}

// The value is cut where the error's second digit falls.
export function withError(value, error) {
  if (!error) return precise(value);
  const decimals = Math.min(Math.max(1 - Math.floor(Math.log10(error)), 0), 20);
  return `${value.toFixed(decimals)} ± ${error.toFixed(decimals)}`;
}
