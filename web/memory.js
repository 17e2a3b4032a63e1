// A trace's bytes by address and time. The format is described in src/report/html_heat.c.

const BAND_HEIGHT = 22,
  MAP_TOP = AXIS_HEIGHT + BAND_HEIGHT + 4;
const FLOWS = [
  ["both", "Reads and writes"],
  ["read", "Reads"],
  ["written", "Writes"],
];

function placeName(place) {
  const several = report.places.rows.some(
    ({ pid, recording }) => pid !== place.pid || recording !== place.recording,
  );
  const name =
    place.allocation != null
      ? `Allocation ${place.allocation}`
      : {
          global: "Global, in no known allocation",
          unseen: "Unseen addresses",
          shared: "Shared memory",
          local: "Local memory",
        }[place.space];
  return several ? `${name}, ${processName(place)}` : name;
}

class HeatMap {
  constructor(heat) {
    Object.assign(this, { heat, flow: "both", image: el("canvas") });
    this.details = el("div.details", { "aria-live": "polite" });
    this.scale = el("p.legend");
    const move = (column, row) => () => this.move(column, row);
    this.plot = new TimePlot({
      label: "Heat map of address against time",
      gutter: 132,
      first: 0,
      last: heat.columns * heat.column_ns,
      shortest: Math.min(heat.columns, 4) * heat.column_ns,
      draw: (context) => this.draw(context),
      describe: (x, y) => this.describe(this.cellAt(x, y)),
      onpick: (x, y) => this.choose(this.cellAt(x, y)),
      keys: {
        ArrowLeft: move(-1, 0),
        ArrowRight: move(1, 0),
        ArrowUp: move(0, -1),
        ArrowDown: move(0, 1),
        Escape: () => this.choose(null),
      },
    });
    this.plot.setHeight(clamp(innerHeight - 380, 320, 600));
    addEventListener("themechange", () => this.colour());
  }

  load(map) {
    const size = map.rows * this.heat.columns,
      next = numberReader(map.data);
    Object.assign(this, {
      map,
      place: report.places.rows[map.place],
      read: new Float64Array(size),
      written: new Float64Array(size),
    });
    for (let left = map.count, at = 0; left > 0; left--, at++) {
      at += next();
      this.read[at] = next();
      this.written[at] = next();
    }
    this.choose(null);
    this.colour();
  }

  // The hue is between those of reads and writes, and the strength follows the bytes' logarithm.
  colour() {
    const { columns } = this.heat,
      { rows } = this.map;
    const [cold, warm] = ["read", "written"].map((name) =>
      themed(name).trim().split(" ").map(Number),
    );
    const written = (at) => (this.flow === "read" ? 0 : this.written[at]);
    const bytes = this.read.map((read, at) => (this.flow === "written" ? 0 : read) + written(at));
    const most = bytes.reduce((high, own) => Math.max(high, own), 0);
    const least = bytes.reduce((low, own) => (own ? Math.min(low, own) : low), most);
    const pixels = new ImageData(columns, rows);
    bytes.forEach((own, at) => {
      if (!own) return;
      const strength = most > least ? Math.log(own / least) / Math.log(most / least) : 1;
      const mixed = cold.map(
        (channel, index) => channel + ((warm[index] - channel) * written(at)) / own,
      );
      pixels.data.set([...mixed, 255 * (0.2 + 0.8 * strength)], 4 * at);
    });
    Object.assign(this.image, { width: columns, height: rows })
      .getContext("2d")
      .putImageData(pixels, 0, 0);
    const ramp = (name) =>
      el(
        "span",
        {},
        name,
        el("span.ramp", {
          style: `--hue: var(--${name})`,
        }),
      );
    put(
      this.scale,
      this.flow !== "written" && ramp("read"),
      this.flow !== "read" && ramp("written"),
      el(
        "span",
        {},
        most ? `${UNITS.bytes(least)} to ${UNITS.bytes(most)} a cell, on a log scale` : "none here",
      ),
      el(
        "span",
        {},
        `Binned: a cell is ${UNITS.bytes(this.map.row_bytes)} of addresses `,
        `by ${UNITS.ns(this.heat.column_ns)}.`,
      ),
    );
    this.plot.redraw();
  }

  get rowHeight() {
    return (this.plot.height - MAP_TOP) / this.map.rows;
  }

  address(row) {
    const offset = BigInt(this.map.first_byte) + BigInt(row) * BigInt(this.map.row_bytes);
    return (this.place.allocation != null ? "+" : "") + hex(offset);
  }

  draw(context) {
    const { plot, heat, map } = this,
      x = (column) => plot.xOf(column * heat.column_ns);
    // Sharp cells, unless that would drop those narrower than a pixel.
    context.imageSmoothingEnabled = (x(1) - x(0)) * devicePixelRatio < 1;
    const first = Math.floor(plot.start / heat.column_ns);
    const last = Math.min(Math.ceil(plot.end / heat.column_ns), heat.columns);
    context.drawImage(
      this.image,
      first,
      0,
      last - first,
      map.rows,
      x(first),
      MAP_TOP,
      x(last) - x(first),
      plot.height - MAP_TOP,
    );
    for (const launch of heat.launches) {
      const left = Math.max(plot.xOf(launch.start), plot.gutter),
        right = Math.min(plot.xOf(launch.end), plot.width);
      if (right <= left) continue;
      context.fillStyle = colourAt(launch.kernel);
      context.fillRect(left, AXIS_HEIGHT + 2, Math.max(right - left - 1, 1), BAND_HEIGHT - 2);
      context.fillStyle = "#11151c";
      fitText(
        context,
        this.launchName(launch),
        left + 4,
        AXIS_HEIGHT + 1 + BAND_HEIGHT / 2,
        right - left - 8,
      );
    }
    if (this.chosen) {
      const { column, row } = this.chosen;
      context.strokeStyle = themed("text");
      context.lineWidth = 1.5;
      context.strokeRect(
        x(column) - 2,
        MAP_TOP + row * this.rowHeight - 2,
        x(1) - x(0) + 4,
        this.rowHeight + 4,
      );
    }
    context.fillStyle = themed("card");
    context.fillRect(0, 0, plot.gutter, plot.height);
    context.fillStyle = themed("faint");
    context.textAlign = "right";
    context.fillText("Launch", plot.gutter - 8, AXIS_HEIGHT + 1 + BAND_HEIGHT / 2);
    context.font = `11px ${themed("mono")}`;
    const step = 2 ** Math.max(Math.ceil(Math.log2(36 / this.rowHeight)), 0);
    for (let row = 0; (map.rows - row) * this.rowHeight > 14; row += step) {
      const y = MAP_TOP + row * this.rowHeight;
      context.fillRect(plot.gutter - 6, y, 6, 1);
      context.fillText(this.address(row), plot.gutter - 8, y + 6);
    }
  }

  launchName({ kernel, launch }) {
    return `${report.kernels.rows[kernel]?.name ?? "Kernel"} (launch ${launch})`;
  }

  cellAt(x, y) {
    if (x < this.plot.gutter || y < MAP_TOP) return null;
    return {
      column: clamp(
        Math.floor(this.plot.timeAt(x) / this.heat.column_ns),
        0,
        this.heat.columns - 1,
      ),
      row: Math.min(Math.floor((y - MAP_TOP) / this.rowHeight), this.map.rows - 1),
    };
  }

  describe(cell) {
    if (!cell) return null;
    const { column_ns: step, columns, launches } = this.heat;
    const start = cell.column * step,
      at = cell.row * columns + cell.column;
    const during = launches.filter((launch) => launch.start < start + step && launch.end > start);
    return [
      el("h3", {}, `${this.address(cell.row)} up to ${this.address(cell.row + 1)}`),
      facts([
        ["Read", labelled(this.read[at], "bytes", "exact")],
        ["Written", labelled(this.written[at], "bytes", "exact")],
        ["From", [instant(start, step), " ", badge("stretched")]],
        ["During", during.map((launch) => this.launchName(launch)).join(", ")],
      ]),
    ];
  }

  choose(cell) {
    this.chosen = cell;
    put(
      this.details,
      this.describe(cell) ?? caption("Click a cell, or use the arrow keys, for its bytes."),
    );
    this.plot.redraw();
  }

  move(columns, rows) {
    const { column, row } = this.chosen ?? {
      column: Math.floor(this.plot.start / this.heat.column_ns) - columns,
      row: -rows,
    };
    this.choose({
      column: clamp(column + columns, 0, this.heat.columns - 1),
      row: clamp(row + rows, 0, this.map.rows - 1),
    });
    this.plot.reveal((this.chosen.column + 0.5) * this.heat.column_ns);
  }
}

views.push({
  id: "memory",
  title: "Memory",
  has: report.heat?.maps.length > 0,
  lacking: report.mode !== "trace" && ["A heat map of addresses against time", "trace"],
  render() {
    const { maps } = report.heat,
      heatMap = new HeatMap(report.heat),
      places = report.places.rows;
    const load = (index) => {
      select.value = index;
      heatMap.load(maps[index]);
      table.choose(heatMap.place);
    };
    const select = chooser(
      "Allocation",
      maps.map((map, index) => [index, placeName(places[map.place])]),
      load,
    );
    const cell = (place) => {
      const index = maps.findIndex((map) => places[map.place] === place);
      return index < 0
        ? placeName(place)
        : link(placeName(place), () => {
            load(index);
            heatMap.plot.canvas.focus();
          });
    };
    const table = sortableTable(
      "Allocations",
      [
        { title: "Place", of: placeName, cell },
        { title: "Memory", of: (place) => place.memory },
        { title: "Address", of: (place) => place.address },
        exactColumn("Size", (place) => place.size_bytes, "bytes"),
        ...trafficColumns((place) => place.traffic),
      ],
      places,
    );
    load(
      Math.max(
        maps.findIndex((map) => places[map.place].allocation != null),
        0,
      ),
    );
    const unmapped =
      places.filter((place) => place.space !== "unseen").length -
      maps.length +
      report.places.left_out;
    return [
      card(
        null,
        el(
          "div.tools",
          {},
          select,
          chooser("Accesses", FLOWS, (flow) => {
            heatMap.flow = flow;
            heatMap.colour();
          }),
          heatMap.plot.buttons(),
          heatMap.plot.readout,
        ),
        heatMap.plot.node,
        heatMap.scale,
        caption(
          "Time is the traced run's, which the probes stretch, with the launches laid end to end. ",
          "Rows cover the addresses that were touched. ",
          code("--launch N"),
          " makes a finer map of one launch.",
        ),
        keyHelp([...PLOT_KEYS, ["← → ↑ ↓", "choose a cell"]]),
        heatMap.details,
      ),
      card(
        "Allocations",
        table,
        leftOut(report.places, "allocations"),
        unmapped > 0 &&
          caption(
            `Only the ${maps.length} busiest have a map; `,
            code("--allocation N"),
            " gives another's.",
          ),
      ),
    ];
  },
});
