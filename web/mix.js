// The instructions that ran, by class and by opcode.

const CLASS_GROUP = "Thread instructions by class";
const mixKernels = report.kernels.rows.filter((kernel) => kernel.opcodes?.length);

// Unknown if any part is.
const exactSum = (counts) =>
  counts.some((count) => count == null)
    ? null
    : counts.reduce((total, count) => total + BigInt(count), 0n);

function classCard(kernels) {
  const classes = metricColumns
    .filter((column) => column.group === CLASS_GROUP)
    .map((column, index) => ({
      ...column,
      count: exactSum(kernels.map(column.of)),
      colour: PALETTE[index] ?? NEUTRAL,
    }));
  const ran = classes
    .filter(({ count }) => count > 0)
    .sort((one, other) => compareValues(one.count, other.count, -1));
  const total = sum(ran, (row) => row.count);
  return (
    total > 0 &&
    card(
      "By class",
      el(
        "div.shares",
        { role: "img", "aria-label": "The shares in the table below" },
        ran.map(({ name, count, colour }) =>
          el("span", {
            title: name,
            style: `flex:${Number(count) / total} 0 0;background:${colour}`,
          }),
        ),
      ),
      sortableTable(
        "Classes",
        [
          {
            title: "Class",
            of: (row) => row.name,
            cell: (row) => el("span", { title: row.about }, swatch(row.colour), row.name),
          },
          exactColumn("Thread instructions", (row) => row.count),
          exactColumn(
            "Share",
            (row) => percentOf(row.count, total),
            "percent",
            "Of the classes in this table",
          ),
        ],
        ran,
      ),
    )
  );
}

function opcodeCard(kernels) {
  const parts = groupBy(
    kernels.flatMap((kernel) => kernel.opcodes),
    ([opcode]) => opcode,
  );
  const rows = [...parts].map(([name, own]) => ({
    name,
    warps: exactSum(own.map((part) => part[1])),
    threads: exactSum(own.map((part) => part[2])),
  }));
  rows.sort((one, other) => compareValues(one.warps, other.warps, -1));
  const total = sum(rows, (row) => row.warps);
  return card(
    "By opcode",
    sortableTable(
      "Opcodes",
      [
        nameColumn("Opcode"),
        exactColumn("Warp instructions", (row) => row.warps),
        {
          ...exactColumn("Share", (row) => percentOf(row.warps, total), "percent"),
          meter: () => undefined,
        },
        exactColumn(
          "Lanes",
          (row) => quotient(row.threads, row.warps),
          "ratio",
          "The mean number of active lanes whose guard is true, of 32",
        ),
      ],
      rows,
    ),
  );
}

views.push({
  id: "mix",
  title: "Instruction mix",
  has: mixKernels.length > 0,
  hasKernel: (kernel) => mixKernels.includes(kernel),
  lacking: [
    "The instruction mix",
    report.mode === "time" || report.mode === "trace" ? "analyze" : "count",
  ],
  render() {
    const body = el("div.pair.mix");
    const draw = (index) => {
      const kernels = index === "all" ? mixKernels : [report.kernels.rows[index]];
      put(body, classCard(kernels), opcodeCard(kernels));
    };
    const all = mixKernels.length > 1 ? [["all", `All ${grouped(mixKernels.length)} kernels`]] : [];
    const select = chooser("Kernel", [...all, ...kernelChoices(mixKernels)], draw);
    this.show = (kernel) => draw((select.value = kernel.index));
    draw(select.value);
    return [el("div.tools", {}, select), leftOut(report.kernels, "kernels"), body];
  },
});
