// Each kernel's rate of arithmetic against its arithmetic for each byte of DRAM traffic.

const ROOF = { width: 1200, height: 470, left: 96, right: 16, top: 14, bottom: 44 };
const MAX_POINTS = 300,
  NAMED_POINTS = 12;

const isPlaced = ({ roofline }) => roofline?.flops > 0 && roofline.intensity > 0;

// Covers the values with a margin; `place` gives a position between `from` and `to`.
function logAxis(values, from, to) {
  const low = Math.floor(Math.log10(Math.min(...values) / 1.3));
  const high = Math.log10(Math.max(...values) * 2.5);
  const decades = Array.from(
    { length: Math.floor(high) - low + 1 },
    (_, index) => 10 ** (low + index),
  );
  return {
    min: 10 ** low,
    max: 10 ** high,
    decades,
    place: (value) => from + ((to - from) * (Math.log10(value) - low)) / (high - low),
  };
}

function rooflineFacts(kernel) {
  const { pipe, flops, intensity, dram_bytes: bytes, bound } = kernel.roofline;
  return [
    el("h3", {}, swatch(kernel.colour), kernel.name),
    facts([
      [`Rate (${pipe})`, labelled(flops, "flop/s", "timed")],
      ["FLOP a byte", labelled(intensity, "ratio", "modelled")],
      ["DRAM", labelled(bytes, "byte/s", "modelled")],
      ["Time", labelled(kernel.total_ns, "ns", "timed")],
      ["Nearer ceiling", bound],
    ]),
  ];
}

function roofs(peaks, bandwidth, x, y) {
  if (!bandwidth || !peaks.size) return [];
  const top = Math.max(...peaks.values()),
    start = Math.max(x.min, y.min / bandwidth);
  const line = (points) =>
    shape("polyline", { class: "roof", points: points.map(([a, b]) => [x.place(a), y.place(b)]) });
  const middle = Math.sqrt((start * Math.min(...peaks.values())) / bandwidth);
  const slope = Math.atan2(y.place(10) - y.place(1), x.place(10) - x.place(1));
  const byRate = [...new Set(peaks.values())].map((peak) => [
    peak,
    [...peaks]
      .filter(([, own]) => own === peak)
      .map(([pipe]) => pipe)
      .join(", "),
  ]);
  return [
    line([
      [start, start * bandwidth],
      [top / bandwidth, top],
    ]),
    shape(
      "text",
      {
        "text-anchor": "middle",
        dy: -7,
        transform:
          `translate(${x.place(middle)} ${y.place(middle * bandwidth)}) ` +
          `rotate(${(slope * 180) / Math.PI})`,
      },
      `DRAM: ${UNITS["byte/s"](bandwidth)}`,
    ),
    byRate.map(([peak, pipes]) => [
      line([
        [peak / bandwidth, peak],
        [x.max, peak],
      ]),
      shape(
        "text",
        { x: x.place(x.max) - 4, y: y.place(peak) - 5, "text-anchor": "end" },
        `${pipes}: ${UNITS["flop/s"](peak)}`,
      ),
    ]),
  ];
}

// Names the first points, where they would not cover each other.
function pointNames(points) {
  const boxes = [];
  return points.slice(0, NAMED_POINTS).map(({ kernel, x, y, radius }) => {
    const text = shorten(kernel.name, 30),
      width = 6.6 * text.length;
    const left = x + radius + 4 + width < ROOF.width ? x + radius + 4 : x - radius - 4 - width;
    if (
      boxes.some(
        (box) => Math.abs(box.y - y) < 14 && left < box.left + box.width && box.left < left + width,
      )
    )
      return null;
    boxes.push({ left, width, y });
    return shape("text", { class: "name", x: left, y: y + 4 }, text);
  });
}

function rooflineChart(kernels) {
  const bandwidth = kernels[0].roofline.peak_dram_bytes;
  const peaks = new Map(
    kernels.map(({ roofline }) => [roofline.pipe, roofline.peak_flops]).filter(([, peak]) => peak),
  );
  const ridges = bandwidth
    ? [...peaks.values()].flatMap((peak) => [peak / bandwidth / 10, (4 * peak) / bandwidth])
    : [];
  const bottom = ROOF.height - ROOF.bottom,
    right = ROOF.width - ROOF.right;
  const x = logAxis(
    [...kernels.map(({ roofline }) => roofline.intensity), ...ridges],
    ROOF.left,
    right,
  );
  const y = logAxis(
    [...kernels.map(({ roofline }) => roofline.flops), ...peaks.values()],
    bottom,
    ROOF.top,
  );
  const longest = largest(kernels, (kernel) => kernel.total_ns);
  const points = kernels.map((kernel) => ({
    kernel,
    x: x.place(kernel.roofline.intensity),
    y: y.place(kernel.roofline.flops),
    radius: 4 + 8 * Math.sqrt(kernel.total_ns / longest),
  }));
  return shape(
    "svg",
    {
      viewBox: `0 0 ${ROOF.width} ${ROOF.height}`,
      role: "img",
      "aria-label": "Roofline. The table below has the same figures.",
    },
    x.decades.map((value) => [
      shape("line", {
        class: "grid",
        x1: x.place(value),
        x2: x.place(value),
        y1: ROOF.top,
        y2: bottom,
      }),
      shape("text", { x: x.place(value), y: bottom + 17, "text-anchor": "middle" }, digits(value)),
    ]),
    y.decades.map((value) => [
      shape("line", {
        class: "grid",
        x1: ROOF.left,
        x2: right,
        y1: y.place(value),
        y2: y.place(value),
      }),
      shape(
        "text",
        { x: ROOF.left - 8, y: y.place(value) + 4, "text-anchor": "end" },
        UNITS["flop/s"](value),
      ),
    ]),
    shape(
      "text",
      { x: (ROOF.left + right) / 2, y: ROOF.height - 5, "text-anchor": "middle" },
      "FLOP for each byte of DRAM traffic (modelled)",
    ),
    roofs(peaks, bandwidth, x, y),
    points.map(({ kernel, x: cx, y: cy, radius }) =>
      shape("circle", {
        cx,
        cy,
        r: radius,
        fill: kernel.colour,
        onpointermove: (event) => showTip(event, rooflineFacts(kernel)),
        onpointerleave: (event) => showTip(event, null),
        onclick: () => go("kernels", kernel),
      }),
    ),
    pointNames(points),
  );
}

views.push({
  id: "roofline",
  title: "Roofline",
  has: report.kernels.rows.some((kernel) => kernel.roofline),
  hasKernel: (kernel) => kernel.roofline,
  lacking: report.mode !== "analyze" && ["A roofline, with FLOP/s and throughputs", "analyze"],
  render() {
    const rows = report.kernels.rows.filter((kernel) => kernel.roofline);
    const placed = rows.filter(isPlaced),
      drawn = placed.slice(0, MAX_POINTS);
    const bar = { meter: (kernel) => kernel.colour, full: 100 };
    const share =
      (key) =>
      ({ roofline }) =>
        percentOf(roofline[key], 1);
    const [rate, dram] = COLUMNS.rates;
    const columns = [
      kernelColumn,
      { ...COLUMNS.time[0], meter: null },
      { title: "Busiest pipe", of: ({ roofline }) => (roofline.flops > 0 ? roofline.pipe : null) },
      rate,
      { ...timedColumn("Of its ceiling", share("compute_share"), "percent"), ...bar },
      dram,
      { ...modelledColumn("Of DRAM's ceiling", share("memory_share"), "percent"), ...bar },
      modelledColumn("FLOP a byte", ({ roofline }) => roofline.intensity),
      { title: "Nearer ceiling", of: ({ roofline }) => roofline.bound, kind: "modelled" },
    ];
    const table = sortableTable("Roofline", columns, rows);
    this.show = (kernel) => table.choose(kernel);
    return [
      joinCaveat(rows),
      [...new Set(drawn.map((kernel) => kernel.device))].map((device) =>
        card(
          `Roofline of ${device}`,
          rooflineChart(drawn.filter((kernel) => kernel.device === device)),
          caption(
            "Rates are timed. Ceilings are the device's at its highest clocks. Larger points ",
            "took more time. The model's caches start each launch empty, so a kernel whose data ",
            "is in L2 can pass DRAM's ceiling.",
          ),
        ),
      ),
      card(
        null,
        table,
        placed.length < rows.length &&
          caption(
            `Not drawn: ${counted(rows.length - placed.length, "kernel")} `,
            "with no floating-point work, or no figure for DRAM traffic.",
          ),
        drawn.length < placed.length &&
          caption(`Only the ${MAX_POINTS} longest kernels are drawn.`),
      ),
    ];
  },
});
