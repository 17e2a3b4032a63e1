// What ran, what to fix, and where the time went.

const NOTICES_AT_FIRST = 2;
const VERBS = { count: "counted", time: "timed", trace: "traced", analyze: "counted or timed" };

function tile(label, value, unit, kind, remark) {
  return (
    value != null &&
    el(
      "div.card",
      {},
      el("div.label", {}, label, badge(kind)),
      el("div.value", {}, figure(value, unit, kind)),
      remark && caption(remark),
    )
  );
}

function coverage() {
  const { totals, mode } = report;
  const parts =
    mode === "analyze"
      ? [
          [totals.timed, "timed"],
          [totals.launches, "counted"],
        ]
      : [[totals.launches, VERBS[mode]]];
  const lacking = parts.filter(([count]) => count !== report.launches);
  return lacking.length
    ? lacking.map(([count, verb]) => `${grouped(count)} ${verb}`).join(", ")
    : `of ${counted(report.kernels.rows.length + report.kernels.left_out, "kernel")}`;
}

function tiles() {
  const { totals, times, trace } = report;
  return el(
    "div.tiles",
    {},
    tile("Launches", report.launches, "count", "exact", coverage()),
    tile(
      "Kernel time",
      totals.total_ns,
      "ns",
      "timed",
      times?.gpu_ns > totals.total_ns &&
        !report.narrowed &&
        `${UNITS.ns(times.gpu_ns)} with copies`,
    ),
    times &&
      tile(
        times.incomplete ? "GPU busy, at least" : "GPU busy",
        percentOf(times.busy_ns, times.span_ns),
        "percent",
        "timed",
        `of ${UNITS.ns(times.span_ns)}, first to last work`,
      ),
    tile("Warp instructions", totals.instructions, "rough", "exact"),
    tile("Peak device memory", times?.peak_device_bytes, "bytes", "exact"),
    tile(
      "Requests",
      trace?.traffic.requests,
      "rough",
      "exact",
      report.sample > 1 && `a sample of one in ${grouped(report.sample)}`,
    ),
    tile("Bytes read", trace?.traffic.read_bytes, "bytes", "exact"),
    tile("Bytes written", trace?.traffic.written_bytes, "bytes", "exact"),
    trace?.measured_stretch
      ? tile("Stretch by tracing", trace.measured_stretch, "times", "timed")
      : tile("Stretch by tracing", trace?.estimated_stretch, "times", "modelled"),
  );
}

// What qualifies every figure, and so stands above every view.
function caveats() {
  const several = report.runs.rows.length > 1;
  return [
    report.notes.rows.map(({ file, partial, caveat }) =>
      caveat
        ? note(caveat)
        : partial &&
          note(
            `${several ? file : "The recording"} is partial, `,
            `so launches may be missing: ${partial}.`,
          ),
    ),
    report.narrowed &&
      note(
        "The report's filters select only part of the recording.",
        report.times && " They do not narrow copies, calls, ranges or the GPU's busy time.",
      ),
  ];
}

function notices() {
  const several = report.runs.rows.length > 1;
  const texts = report.notes.rows
    .filter(({ notice }) => notice)
    .map(({ file, notice }) => (several ? `${file}: ${notice}` : notice));
  const rest = texts.slice(NOTICES_AT_FIRST);
  return [
    texts.slice(0, NOTICES_AT_FIRST).map((text) => note(text)),
    rest.length > 0 &&
      el(
        "details.note",
        {},
        el("summary", {}, counted(rest.length, "more note")),
        rest.map((text) => el("p", {}, text)),
      ),
    leftOut(report.notes, "notes"),
    joinCaveat(report.kernels.rows),
    report.filtered > 0 && note(`The run's filters left out ${launchCount(report.filtered)}.`),
    report.times?.lost_transfers > 0 &&
      note(`Copies and memsets whose time was lost: ${grouped(report.times.lost_transfers)}.`),
  ];
}

function timeTables({ transfers, calls, ranges }) {
  const total = timedColumn("Total", (row) => row.total_ns),
    count = exactColumn("Count", (row) => row.count);
  const average = timedColumn("Average", (row) => row.average_ns);
  return [
    tableCard(
      "Copies and memsets",
      transfers,
      [
        nameColumn("Kind"),
        total,
        count,
        exactColumn("Size", (row) => row.bytes, "bytes"),
        timedColumn("Rate", (row) => quotient(row.bytes, row.total_ns, 1e9), "byte/s"),
      ],
      caption("These are timed by events, which overstate by some microseconds."),
    ),
    tableCard("NVTX ranges", ranges, [
      nameColumn("Range"),
      total,
      count,
      average,
      timedColumn("GPU time", (row) => row.gpu_ns, "ns", "Of the work that was started inside it"),
      exactColumn("Unfinished", (row) => row.unfinished),
    ]),
    tableCard("Driver calls", calls, [
      nameColumn("Call"),
      { title: "On behalf of", of: (row) => row.runtime_name },
      total,
      count,
      average,
    ]),
  ];
}

function ranksCard() {
  const measure = report.rank_measure,
    metric = report.metrics.find(({ name }) => name === measure);
  const amount = measure?.endsWith("_ns")
    ? timedColumn("GPU time", (row) => row.amount)
    : { ...exactColumn(measure, (row) => row.amount), kind: metric?.kind ?? "exact" };
  return (
    report.ranks?.rows.length > 1 &&
    tableCard(
      "Ranks",
      report.ranks,
      [
        { title: "Rank", of: (row) => row.rank, unit: "id" },
        { title: "Host", of: (row) => row.host },
        exactColumn("Launches", (row) => row.launches),
        exactColumn("Without figures", (row) => row.missing || null),
        { ...amount, meter: () => undefined },
      ],
      report.max_over_mean &&
        caption(`The busiest rank has ${UNITS.times(report.max_over_mean)} the mean.`),
    )
  );
}

function reasonsCard(title, list) {
  return (
    list.rows.length > 0 &&
    card(
      title,
      facts(
        list.rows.map((row) => [
          launchCount(row.launches),
          [
            row.reason,
            caption(row.first_kernel, row.kernels > 1 && ` and ${row.kernels - 1} more`),
          ],
        ]),
      ),
      leftOut(list, "reasons"),
    )
  );
}

function runsCard() {
  const { rows } = report.runs,
    all = (of) => [...new Set(rows.map(of))].join(", ");
  const step = largest(
    rows.flatMap((run) => run.devices),
    (device) => device.timer_step_ns,
  );
  const ending = (run) =>
    run.exit_signal
      ? `signal ${run.exit_signal}`
      : run.exit_code != null
        ? `exit code ${run.exit_code}`
        : "unknown";
  return card(
    "The run",
    facts([
      ["Command", code(all((run) => run.command))],
      ["GPU", deviceNames()],
      ["Host", all((run) => run.host)],
      ["Started", rows[0].started_at],
      ["Ended with", all(ending)],
      ["Recording", all((run) => run.file)],
      report.totals.timed > 0 && [
        "Kernels timed by",
        [
          report.totals.timed > report.by_events &&
            `stamps inside them${step ? `, in steps of ${UNITS.ns(step)}` : ""}. `,
          report.by_events > 0 &&
            `events for ${launchCount(report.by_events)}, which overstate by some microseconds.`,
        ],
      ],
      ["Page made by", `warpmeter ${report.version}`],
    ]),
    leftOut(report.runs, "recordings"),
  );
}

function deviceNames() {
  const devices = report.runs.rows.flatMap((run) => run.devices);
  return [...new Set(devices.map(({ name, sm }) => `${name} (sm_${sm})`))].join(", ");
}

function lackingCard() {
  const lacking = views.filter((view) => !view.has && view.lacking).map((view) => view.lacking);
  if (report.mode === "trace")
    lacking.unshift(["Findings, ranked by the time they could save", "analyze"]);
  return (
    lacking.length > 0 &&
    card(
      "Not in this recording",
      facts(
        [...new Set(lacking.map(([, command]) => command))].map((command) => [
          code(`warpmeter ${command}`),
          lacking.filter(([, own]) => own === command).map(([what]) => el("p", {}, what)),
        ]),
      ),
    )
  );
}

views.push({
  id: "overview",
  title: "Overview",
  has: true,
  render() {
    const any = report.kernels.rows.length > 0;
    return [
      notices(),
      report.launches ? tiles() : card(null, el("p", {}, "No launch to report.")),
      report.findings && (any || findings.length > 0) && findingsCard(findings),
      any &&
        card(
          "Kernels",
          sortableTable("Kernels", leadingColumns(), report.kernels.rows, 8),
          leftOut(report.kernels, "kernels"),
        ),
      el(
        "div.pair",
        {},
        ranksCard(),
        report.times && timeTables(report.times),
        reasonsCard(`Not ${VERBS[report.mode]}, and so not in the figures`, report.reasons),
        reasonsCard("Timed by events, in place of stamps", report.fallbacks),
        reasonsCard("Not joined, and so in no rate", report.unjoined),
        runsCard(),
        lackingCard(),
      ),
    ];
  },
});
