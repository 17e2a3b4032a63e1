// The table of kernels, and all the figures of one.

report.kernels.rows.forEach((kernel, index) =>
  Object.assign(kernel, { index, colour: colourAt(index) }),
);

const kernelLink = (kernel) =>
  link([swatch(kernel.colour), kernel.name], () => go("kernels", kernel), kernel.full);
const kernelColumn = { title: "Kernel", of: (kernel) => kernel.name, cell: kernelLink };
const kernelChoices = (kernels) =>
  kernels.map(({ index, name }) => [index, `${index + 1}. ${name}`]);

const JOINED_HEADLINES = ["inst_executed", "warp_execution_efficiency", "achieved_occupancy"];
const metricColumns = report.metrics.map((metric, index) => ({
  ...metric,
  title: metric.name,
  of: (kernel) => kernel.metrics?.[index],
}));
const isEverAboveZero = (column) => report.kernels.rows.some((kernel) => column.of(kernel) > 0);

function trafficColumns(of) {
  const share = (pattern) =>
    exactColumn(
      pattern[0].toUpperCase() + pattern.slice(1),
      (row) => percentOf(of(row)?.[pattern], of(row)?.requests - of(row)?.unseen),
      "percent",
      "As a share of the requests whose addresses were seen",
    );
  return [
    { ...exactColumn("Requests", (row) => of(row)?.requests), meter: (row) => row.colour },
    exactColumn(
      "Sectors",
      (row) => of(row)?.sectors,
      "count",
      "Of 32 bytes, in global and local memory",
    ),
    exactColumn("Read", (row) => of(row)?.read_bytes, "bytes"),
    exactColumn("Written", (row) => of(row)?.written_bytes, "bytes"),
    ...["coalesced", "strided", "broadcast", "scattered"].map(share),
    {
      title: "Latency",
      of: (row) => of(row)?.latency?.mean_cycles,
      unit: "ratio",
      kind: "stretched",
      about: "The mean of loads, in cycles",
    },
  ];
}

const COLUMNS = {
  launches:
    report.mode === "analyze"
      ? [
          exactColumn("Timed launches", (kernel) => kernel.timed),
          exactColumn("Counted launches", (kernel) => kernel.launches),
        ]
      : [exactColumn("Launches", (kernel) => kernel.launches)],
  time: [
    { ...timedColumn("Time", (kernel) => kernel.total_ns), meter: (kernel) => kernel.colour },
    timedColumn(
      "Share",
      (kernel) => percentOf(kernel.total_ns, report.totals.total_ns),
      "percent",
      "Of the time of all these kernels",
    ),
    timedColumn("Average", (kernel) => kernel.average_ns),
    timedColumn("Min", (kernel) => kernel.min_ns),
    timedColumn("Max", (kernel) => kernel.max_ns),
    exactColumn(
      "Timed by events",
      (kernel) => kernel.by_events,
      "count",
      "Launches whose times overstate by some microseconds",
    ),
  ],
  rates: [
    timedColumn("Rate", (kernel) => kernel.roofline?.flops, "flop/s", "Of its busiest pipe"),
    modelledColumn("DRAM", (kernel) => kernel.roofline?.dram_bytes, "byte/s"),
  ],
  resources: [
    { title: "Grid", of: (kernel) => kernel.grid },
    { title: "Block", of: (kernel) => kernel.block },
    exactColumn("Registers", (kernel) => kernel.registers),
    exactColumn("Static shared", (kernel) => kernel.static_shared, "bytes"),
    exactColumn("Dynamic shared", (kernel) => kernel.dynamic_shared, "bytes"),
    exactColumn("Local", (kernel) => kernel.local, "bytes"),
    { title: "Occupancy limit", of: (kernel) => kernel.limiter },
  ],
  traffic: trafficColumns((kernel) => kernel.trace?.traffic),
  tracing: [
    {
      title: "Traced time",
      of: (kernel) => kernel.trace?.traced_duration_ns,
      unit: "ns",
      kind: "stretched",
    },
    {
      title: "Estimated stretch",
      of: (kernel) => kernel.trace?.estimated_stretch,
      unit: "times",
      kind: "modelled",
    },
    timedColumn("Measured stretch", (kernel) => kernel.trace?.measured_stretch, "times"),
    exactColumn("Launches cut short", (kernel) => kernel.trace?.cut_short_launches || null),
  ],
};

// Those that were asked for by name, or else the chief ones that are not 0 throughout.
function leadingMetrics() {
  const named = metricColumns.filter((column) => column.named);
  const chief = metricColumns.filter(({ name, headline }) =>
    report.mode === "analyze" ? JOINED_HEADLINES.includes(name) : headline,
  );
  return (
    [named, chief.filter(isEverAboveZero), metricColumns.slice(0, 6)].find((list) => list.length) ??
    []
  );
}

function leadingColumns() {
  const same =
    report.mode === "analyze" &&
    report.kernels.rows.every((kernel) => kernel.timed === kernel.launches);
  const [first, ...others] = leadingMetrics();
  return [
    kernelColumn,
    ...(same ? [{ ...COLUMNS.launches[0], title: "Launches" }] : COLUMNS.launches),
    ...COLUMNS.time.slice(0, report.mode === "time" ? undefined : 3),
    ...COLUMNS.rates.filter(isEverAboveZero),
    ...COLUMNS.traffic,
    first && report.mode === "count" ? { ...first, meter: (kernel) => kernel.colour } : first,
    ...others,
  ];
}

// Each is [title, columns]; those with no figure for any of the kernels are left out.
function columnGroups(kernels) {
  const groups = new Map([
    ["Launch", [...COLUMNS.launches, ...COLUMNS.resources]],
    ["Time", COLUMNS.time],
    ["Traffic", COLUMNS.traffic],
    ["Tracing", COLUMNS.tracing],
  ]);
  for (const column of metricColumns)
    groups.set(column.group, [...(groups.get(column.group) ?? []), column]);
  const known = (column) => kernels.some((kernel) => column.of(kernel) != null);
  return [...groups]
    .map(([title, columns]) => [title, columns.filter(known)])
    .filter(([, own]) => own.length);
}

function joinCaveat(kernels) {
  const [joined, byShape, timed] = ["joined", "by_shape", "timed"].map((key) =>
    sum(kernels, (kernel) => kernel[key]),
  );
  if (!joined || (joined === timed && !byShape)) return null;
  return note(
    `Figures that divide counts by time are of ${launchCount(joined)}, of ${grouped(timed)} timed.`,
    byShape > 0 &&
      ` ${grouped(byShape)} of them take the mean counts of other launches of the same shape.`,
  );
}

// A kind that all share is named once, and the many figures that are 0 are folded away.
function figureGroup(kernel, title, columns) {
  const kinds = new Set(columns.map((column) => column.kind).filter(Boolean));
  const line = ({ title: name, about, of, unit, kind }) =>
    el(
      "p.line",
      { title: about },
      el("span", {}, breakable(name), " ", kinds.size > 1 && badge(kind)),
      unit ? figure(of(kernel), unit, kind) : of(kernel),
    );
  const zeros = columns.filter((column) => column.of(kernel) === 0),
    folded = zeros.length > 1 ? zeros : [];
  return el(
    "section",
    {},
    el("h3", {}, title, kinds.size === 1 && badge(...kinds)),
    columns.filter((column) => !folded.includes(column)).map(line),
    folded.length > 0 &&
      el(
        "details",
        {},
        el("summary.caption", {}, `${folded.length} figures are 0`),
        folded.map(line),
      ),
  );
}

function kernelDetails(kernel) {
  const own = findings.filter((finding) => finding.kernel === kernel);
  const others = views.filter((view) => view.has && view.hasKernel?.(kernel));
  return [
    card(
      [swatch(kernel.colour), kernel.name],
      el(
        "div.tools",
        {},
        others.map((view) => button(view.title, () => go(view.id, kernel))),
      ),
      facts([
        kernel.full !== kernel.name && ["Signature", code(kernel.full)],
        kernel.mangled !== kernel.full && ["Symbol", code(kernel.mangled)],
        ["Library", kernel.library],
        ["GPU", kernel.device],
      ]),
      joinCaveat([kernel]),
      own.map(findingEntry),
      el(
        "div.groups",
        {},
        columnGroups([kernel]).map((group) => figureGroup(kernel, ...group)),
      ),
    ),
  ];
}

views.push({
  id: "kernels",
  title: "Kernels",
  has: report.kernels.rows.length > 0,
  render() {
    const { rows } = report.kernels;
    const sets = [["Main figures", leadingColumns().slice(1)], ...columnGroups(rows)];
    const table = sortableTable("Kernels", leadingColumns(), rows),
      details = el("div.stack", { tabindex: -1 });
    const count = el("span.caption", { role: "status" });
    const search = (text) => {
      const found = rows.filter((kernel) =>
        [kernel.name, kernel.full, kernel.mangled, kernel.library].some((name) =>
          name?.toLowerCase().includes(text),
        ),
      );
      table.setRows(found);
      put(
        count,
        `${grouped(found.length)} of ${counted(rows.length, "kernel")}; `,
        "counts are summed over launches",
      );
    };
    const choose = (kernel) => {
      table.choose(kernel);
      put(details, kernelDetails(kernel));
    };
    this.show = (kernel) => {
      choose(kernel);
      details.focus({ preventScroll: true });
      if (details.getBoundingClientRect().top > innerHeight - 200) details.scrollIntoView();
    };
    search("");
    choose(rows[0]);
    return [
      joinCaveat(rows),
      card(
        null,
        el(
          "div.tools",
          {},
          searchBox("Search kernels", search),
          chooser(
            "Columns",
            sets.map(([title], index) => [index, title]),
            (index) => table.setColumns([kernelColumn, ...sets[index][1]]),
          ),
          count,
        ),
        table,
        leftOut(report.kernels, "kernels"),
      ),
      details,
    ];
  },
});
