// A kernel's source, or else its instructions, with each line as hot as its share of a figure.
// The format is described in src/report/html_source.c.

const LINES_AT_ONCE = 2000;
// The figure that shows each kind of fault best.
const FINDING_COSTS = {
  uncoalesced_access: "excess_sectors",
  bank_conflicts: "shared_conflicts",
  divergence: "divergent_branches",
  spills: "local_requests",
  accidental_fp64: "fp64_warps",
  contended_atomics: "atomic_threads",
};
const { costs, sources = [] } = report;
const hasSource = ({ index }) =>
  sources[index]?.files.length + sources[index]?.functions.length > 0;

// A function's instructions may come in several pieces.
const partsOf = ({ files, functions }) => [
  ...files.map(({ path, caveat, lines }) => ({ title: path, path, caveat, rows: lines })),
  ...[...groupBy(functions, ({ name }) => name)].map(([name, pieces]) => ({
    title: `Instructions of ${name}`,
    rows: pieces.flatMap((piece) => piece.instructions),
  })),
];

const isAt = (place, part, number) =>
  place &&
  (place.file
    ? part.path === place.file && number === place.line
    : !part.path && number === place.address);

// Where there are too many rows, keeps the hottest and those that a finding names.
function listedRows(part, heat, named) {
  const weight = ([number, , figures]) =>
    named.some((place) => isAt(place, part, number))
      ? Number.MAX_VALUE
      : Number(figures?.[heat] ?? -1);
  const kept =
    part.rows.length > LINES_AT_ONCE
      ? [...part.rows].sort((one, other) => weight(other) - weight(one)).slice(0, LINES_AT_ONCE)
      : [...part.rows];
  return kept.sort((one, other) => one[0] - other[0]);
}

function listing(part, { shown, heat, hottest, total, named, target }) {
  const rows = listedRows(part, heat, named),
    body = [];
  const across = (className, content) =>
    el("td", { class: className, colspan: shown.length + 2 }, content);
  rows.forEach(([number, text, figures], index) => {
    if (part.path && index && number > rows[index - 1][0] + 1)
      body.push(el("tr.gap", {}, el("td", {}, "⋯"), across()));
    const warmth = 0.5 * (quotient(figures?.[heat], hottest) ?? 0) ** 0.8;
    body.push(
      el(
        "tr",
        {
          class: isAt(target, part, number) && "chosen",
          "data-line": number,
          style: warmth > 0 && `--warmth: ${warmth.toFixed(3)}`,
        },
        el("td.mono", {}, part.path ? number : hex(number, 4)),
        el("td.code.mono", {}, text),
        el(
          "td",
          {},
          figures?.[heat] > 0 &&
            figure(percentOf(figures[heat], total), "percent", costs[heat].kind),
        ),
        shown.map((cost) =>
          el(
            "td",
            { class: !(figures?.[cost] > 0) && "faint" },
            figures && figure(figures[cost], "count", costs[cost].kind),
          ),
        ),
      ),
    );
    for (const finding of named.filter((own) => isAt(own, part, number)))
      body.push(
        el(
          "tr",
          {},
          el("td"),
          across("remark", note(el("strong", {}, `${finding.title}. `), finding.evidence)),
        ),
      );
  });
  const heading = ({ name, about, kind }) =>
    el("th", { scope: "col", title: about }, breakable(name), badge(kind));
  return card(
    part.title,
    part.caveat && note(part.caveat),
    el(
      "div.scroll",
      { tabindex: 0 },
      el(
        "table.listing",
        { "aria-label": part.title },
        el(
          "thead",
          {},
          el(
            "tr",
            {},
            el("th", {}, part.path ? "Line" : "Offset"),
            el("th.text", {}, part.path ? "Source" : "Opcode"),
            heading({ ...costs[heat], name: "Share" }),
            shown.map((cost) => heading(costs[cost])),
          ),
        ),
        el("tbody", {}, body),
      ),
    ),
    rows.length < part.rows.length &&
      caption(`The hottest ${grouped(rows.length)} of ${grouped(part.rows.length)} rows.`),
  );
}

views.push({
  id: "source",
  title: "Source",
  has: report.kernels.rows.some(hasSource),
  hasKernel: hasSource,
  lacking: report.mode === "time" && ["Counts for each line of source", "analyze"],
  render() {
    const kernels = report.kernels.rows.filter(hasSource),
      body = el("div.stack");
    const omitted = sources.filter((source) => source === null).length;
    const heatChoice = chooser("Heat", [], () => draw());
    const select = chooser("Kernel", kernelChoices(kernels), () => draw());

    function draw(target) {
      const kernel = report.kernels.rows[select.value],
        parts = partsOf(sources[kernel.index]);
      const figures = parts
        .flatMap((part) => part.rows)
        .map((row) => row[2])
        .filter(Boolean);
      const used = [...costs.keys()].filter((cost) => figures.some((own) => own[cost] > 0));
      const shown = used.length ? used : [0];
      const heat =
        shown.find((cost) => costs[cost].name === FINDING_COSTS[target?.kind]) ??
        shown.find((cost) => String(cost) === heatChoice.value) ??
        shown[0];
      heatChoice.offer(
        shown.map((cost) => [cost, `Heat: ${costs[cost].name} (${costs[cost].about})`]),
      ).value = heat;
      const of = (own) => own?.[heat],
        weight = (part) => sum(part.rows, (row) => of(row[2]));
      const style = {
        shown,
        heat,
        target,
        hottest: largest(figures, of),
        total: sum(figures, of),
        named: findings.filter((finding) => finding.kernel === kernel),
      };
      put(
        body,
        !sources[kernel.index].files.length &&
          note(`This kernel has no line information: ${report.source_advice}.`),
        parts.sort((one, other) => weight(other) - weight(one)).map((part) => listing(part, style)),
      );
      body.querySelector(".chosen")?.scrollIntoView({ block: "center" });
    }

    this.show = (kernel, finding) => {
      select.value = hasSource(kernel) ? kernel.index : select.value;
      draw(finding);
    };
    draw();
    return [
      el("div.tools", {}, select, heatChoice),
      omitted > 0 &&
        caption(
          `To keep this page small, it leaves out the source of ${counted(omitted, "kernel")}; `,
          code("-k NAME"),
          " makes a page of one.",
        ),
      body,
    ];
  },
});
