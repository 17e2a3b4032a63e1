// How figures are written. Every one has a unit and a kind, and null is never written as a number.

const KINDS = {
  exact: "Counted, and not estimated",
  timed: "Measured, in a run without counting probes",
  modelled: "From a model or an estimate, and not from a measurement",
  stretched: "Measured in the traced run, which the probes slow down",
};

const grouped = (count) => count.toLocaleString("en-US");
const counted = (count, one, many = `${one}s`) => `${grouped(count)} ${count === 1 ? one : many}`;
const launchCount = (count) => counted(count, "launch", "launches");

function digits(value, precision = 3) {
  const size = Math.abs(value);
  if (size >= 10 ** precision) return grouped(Math.round(value));
  return size && size < 1e-4
    ? value.toExponential(1)
    : String(Number(value.toPrecision(precision)));
}

function scaled(value, units, precision) {
  let size = Number(value),
    unit = 0;
  for (; Math.abs(size) >= 999.95 && unit < units.length - 1; unit++) size /= 1000;
  return `${digits(size, precision)} ${units[unit]}`.trim();
}

const prefixed = (unit) => ["", "k", "M", "G", "T", "P", "E"].map((prefix) => prefix + unit);

const UNITS = {
  count: grouped,
  id: String,
  rough: (count) => (count < 1e6 ? grouped(count) : scaled(count, prefixed(""), 4)),
  ratio: (ratio) => digits(ratio),
  times: (ratio) => `${digits(ratio)}×`,
  percent: (percent) =>
    percent > 0 && percent < 0.1
      ? "<0.1%"
      : percent > 99.9 && percent < 100
        ? ">99.9%"
        : `${percent.toFixed(1)}%`,
  ns: (time) => scaled(time, ["ns", "µs", "ms", "s"], 4),
  bytes: (bytes) => scaled(bytes, prefixed("B"), 4),
  "byte/s": (rate) => scaled(rate, prefixed("B/s"), 4),
  "flop/s": (rate) => scaled(rate, prefixed("FLOP/s"), 4),
};
const WHOLE_UNITS = { rough: "", ns: " ns", bytes: " bytes" };

const badge = (kind) => kind && el(`span.kind.${kind}`, { title: KINDS[kind] }, kind);

// Where the text is rounded, the whole figure is in its title.
function figure(value, unit, kind) {
  if (value == null) return el("span.figure.missing", { title: "No figure" }, "–");
  const title = unit in WHOLE_UNITS ? grouped(value) + WHOLE_UNITS[unit] : null;
  const text = (UNITS[unit] ?? digits)(value);
  return kind === "modelled"
    ? el("span.figure.modelled", { title }, `~${text}`)
    : el("span.figure", { title }, text);
}

const labelled = (value, unit, kind) => [
  figure(value, unit, kind),
  " ",
  value != null && badge(kind),
];
const quotient = (part, whole, scale = 1) =>
  part == null || !whole ? null : (scale * Number(part)) / Number(whole);
const percentOf = (part, whole) => quotient(part, whole, 100);

const meter = (fraction, colour = "var(--accent)") =>
  el("span.meter", {}, el("i", { style: `width:${100 * fraction}%;background:${colour}` }));

const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
const hex = (number, width = 0) => `0x${number.toString(16).padStart(width, "0")}`;
const processName = ({ rank, pid }) => (rank != null ? `rank ${rank}` : `pid ${pid}`);

// Round values between the two, about `count` of them.
function ticks(low, high, count) {
  const rough = Math.max((high - low) / count, 1),
    power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const values = [];
  for (let index = Math.ceil(low / step); index * step <= high; index++) values.push(index * step);
  return { step, values };
}

// With the digits that tell it from a time one step later.
function instant(time, step = 1) {
  const unit = clamp(Math.floor(Math.log10(Math.max(Math.abs(time), step)) / 3), 0, 3);
  const decimals = clamp(3 * unit - Math.floor(Math.log10(step)), 0, 9);
  return `${(time / 1000 ** unit).toFixed(decimals)} ${["ns", "µs", "ms", "s"][unit]}`;
}
