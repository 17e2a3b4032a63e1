// The timeline: a lane is a row of slices that do not overlap, in order of time.

const LANE_HEIGHT = 26,
  HEADING_HEIGHT = 24,
  TRACK_GAP = 6;
const SLICE_VALUES = { kernel: "Launch", copy: "Size", range: "GPU time" };

// The format is described in src/report/html_slices.h.
function unpackLane({ count, data }) {
  const next = numberReader(data),
    signed = (number) => (number % 2 ? -(number + 1) / 2 : number / 2);
  const lane = {
    count,
    starts: new Float64Array(count),
    ends: new Float64Array(count),
    labels: new Uint32Array(count),
    values: new Float64Array(count),
    merged: new Uint8Array(count),
    busyBefore: new Float64Array(count + 1),
  };
  for (let i = 0, time = 0, value = 0; i < count; i++) {
    const head = next();
    lane.starts[i] = time += signed(next());
    const duration = next();
    lane.ends[i] = time += duration;
    lane.labels[i] = head >>> 2;
    lane.merged[i] = head & 1;
    if (head & 1) lane.values[i] = next();
    else lane.values[i] = value += head & 2 ? signed(next()) : 0;
    lane.busyBefore[i + 1] = lane.busyBefore[i] + (head & 1 ? next() : duration);
  }
  return lane;
}

// The first slice that ends at the time or later.
function sliceFrom(lane, time, low = 0) {
  for (let high = lane.count; low < high; ) {
    const middle = (low + high) >>> 1;
    if (lane.ends[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

function labelColour(label) {
  if (label.type === "kernel") return colourAt(label.kernel);
  if (label.type === "copy") return "#9aa3b2";
  if (label.type === "call") return /Synchronize/.test(label.name) ? "#e3c3bd" : "#c9d3e4";
  if (label.type === "mixed") return NEUTRAL;
  const hash = [...label.name].reduce(
    (value, letter) => (value * 31 + letter.codePointAt(0)) % 9973,
    7,
  );
  return `hsl(${(hash * 47) % 360} 45% 78%)`;
}

function layOutLanes(tracks) {
  const rows = [],
    headings = [];
  const several = tracks.some((track) => track.process !== tracks[0].process);
  let y = AXIS_HEIGHT + TRACK_GAP;
  tracks.forEach((track, index) => {
    if (several && track.process !== tracks[index - 1]?.process) {
      headings.push({ y, text: track.process });
      y += HEADING_HEIGHT + TRACK_GAP;
    }
    track.lanes.forEach((lane, depth) => {
      rows.push({ track, depth, y, ...unpackLane(lane) });
      y += LANE_HEIGHT;
    });
    y += TRACK_GAP;
  });
  return { rows, headings, height: y };
}

class Timeline {
  constructor({ tracks, labels }) {
    Object.assign(this, layOutLanes(tracks));
    this.labels = labels.map((label) => {
      const name = label.name ?? report.kernels.rows[label.kernel].name;
      return { ...label, name, colour: labelColour({ ...label, name }), matches: true };
    });
    this.details = el("div.details", { "aria-live": "polite" });
    const [first, last] = this.extent(this.rows);
    this.plot = new TimePlot({
      label: "Timeline",
      gutter: 190,
      first,
      last,
      shortest: 100,
      draw: (context) => this.draw(context),
      describe: (x, y) => this.describe(this.sliceAt(x, y)),
      onpick: (x, y) => this.choose(this.sliceAt(x, y)),
      keys: {
        ArrowLeft: () => this.step(-1),
        ArrowRight: () => this.step(1),
        ArrowUp: () => this.climb(-1),
        ArrowDown: () => this.climb(1),
        Enter: () => this.fitChosen(),
        Escape: () => this.choose(null),
      },
    });
    this.plot.canvas.addEventListener("dblclick", () => this.fitChosen());
    this.plot.setHeight(Math.min(this.height, Math.max(innerHeight - 330, 260)), this.height);
    this.gpuRows = this.rows.filter((row) => row.track.on_gpu);
    this.fitGpuWork();
    this.choose(null);
  }

  // With a margin.
  extent(rows) {
    const first = rows.reduce((time, row) => Math.min(time, row.starts[0]), Infinity);
    const last = rows.reduce((time, row) => Math.max(time, row.ends[row.count - 1]), -Infinity);
    return [first - (last - first) / 100, last + (last - first) / 100];
  }

  fitGpuWork() {
    if (this.gpuRows.length) this.plot.show(...this.extent(this.gpuRows));
  }

  fitChosen() {
    if (!this.chosen) return;
    const start = this.chosen.row.starts[this.chosen.index],
      end = this.chosen.row.ends[this.chosen.index];
    this.plot.show(start - (end - start) / 2, end + (end - start) / 2);
  }

  draw(context) {
    const { plot } = this,
      top = plot.node.scrollTop;
    const visible = ({ y }) => y + HEADING_HEIGHT > top && y < top + plot.height;
    const rows = this.rows.filter(visible);
    context.translate(0, -top);
    for (const row of rows) this.drawLane(context, row);
    context.globalAlpha = 1;
    if (this.chosen) {
      const { row, index } = this.chosen,
        [left, right] = this.edges(row, index);
      context.strokeStyle = themed("text");
      context.lineWidth = 2;
      context.strokeRect(left, row.y, Math.max(right - left, 1), LANE_HEIGHT - 2);
    }
    context.fillStyle = themed("card");
    context.fillRect(0, top, plot.gutter, plot.height);
    context.fillStyle = themed("stripe");
    for (const { y } of this.headings.filter(visible))
      context.fillRect(0, y, plot.width, HEADING_HEIGHT);
    context.fillStyle = themed("text");
    for (const { y, text } of this.headings.filter(visible))
      fitText(context, text, 10, y + HEADING_HEIGHT / 2, plot.width - 20);
    for (const { track, y } of rows.filter((row) => !row.depth)) {
      context.fillStyle = themed(track.on_gpu ? "text" : "faint");
      fitText(context, track.title, 10, y + LANE_HEIGHT / 2, plot.gutter - 16);
    }
  }

  edges(row, index) {
    const { plot } = this;
    return [row.starts[index], row.ends[index]].map((time) =>
      clamp(plot.xOf(time), plot.gutter - 3, plot.width + 3),
    );
  }

  // Slices that end within one pixel are drawn as one, the paler the more of it is idle. So the
  // work depends on the width, and not on the number of slices.
  drawLane(context, row) {
    const { plot } = this;
    for (let i = sliceFrom(row, plot.start); i < row.count && row.starts[i] <= plot.end; ) {
      const [left, right] = this.edges(row, i),
        wide = right - left >= 2;
      const next = wide ? i + 1 : sliceFrom(row, plot.timeAt(Math.floor(left) + 1), i + 1);
      const label = this.labels[row.labels[this.standIn(row, i, next)]];
      const busy = row.busyBefore[next] - row.busyBefore[i];
      const from = wide ? left : Math.floor(left);
      const width = wide ? right - left : Math.max(Math.round(right) - from, 1);
      const share = wide ? busy / (row.ends[i] - row.starts[i]) : (busy * plot.scale) / width;
      context.globalAlpha = label.matches ? 0.45 + 0.55 * Math.min(share, 1) : 0.12;
      context.fillStyle = label.colour;
      context.fillRect(from, row.y, width > 4 ? width - 0.75 : width, LANE_HEIGHT - 2);
      if (right - left > 32 && label.matches) {
        context.globalAlpha = 1;
        context.fillStyle = "#11151c";
        const x = Math.max(left, plot.gutter) + 4;
        fitText(context, this.nameOf(row, i), x, row.y + LANE_HEIGHT / 2 - 0.5, right - x - 4);
      }
      i = next;
    }
  }

  // The slice whose colour a pixel takes: a match of the search, or else the one at its middle.
  standIn(row, first, next) {
    for (let i = first; this.searching && i < next; i++)
      if (this.labels[row.labels[i]].matches) return i;
    return sliceFrom(row, (row.starts[first] + row.ends[next - 1]) / 2, first);
  }

  nameOf(row, index) {
    const { name } = this.labels[row.labels[index]];
    return row.merged[index] ? `${name} (${grouped(row.values[index])} merged)` : name;
  }

  nearest(row, time) {
    const index = Math.min(sliceFrom(row, time), row.count - 1);
    const earlier = index > 0 && time - row.ends[index - 1] < row.starts[index] - time;
    return { row, index: index - earlier };
  }

  sliceAt(x, y) {
    const own = y + this.plot.node.scrollTop;
    const row = this.rows.find((lane) => own >= lane.y && own < lane.y + LANE_HEIGHT);
    if (!row || x < this.plot.gutter || y < AXIS_HEIGHT) return null;
    const slice = this.nearest(row, this.plot.timeAt(x)),
      [left, right] = this.edges(row, slice.index);
    return x >= left - 3 && x <= right + 3 ? slice : null;
  }

  describe(slice) {
    if (!slice) return null;
    const { row, index } = slice,
      label = this.labels[row.labels[index]],
      value = row.values[index];
    const duration = row.ends[index] - row.starts[index],
      merged = row.merged[index];
    const kind = report.mode === "trace" ? "stretched" : "timed";
    const values = {
      Launch: String(value),
      Size: labelled(value, "bytes", "exact"),
      "GPU time": report.mode !== "trace" && labelled(value, "ns", kind),
    };
    return [
      el("h3", {}, swatch(label.colour), shorten(this.nameOf(row, index), 400)),
      facts([
        ["Start", instant(row.starts[index])],
        [merged ? "Span" : "Duration", label.type !== "mark" && labelled(duration, "ns", kind)],
        merged
          ? ["Busy", labelled(row.busyBefore[index + 1] - row.busyBefore[index], "ns", kind)]
          : [SLICE_VALUES[label.type], values[SLICE_VALUES[label.type]]],
        !merged &&
          label.type === "copy" && [
            "Rate",
            labelled(quotient(value, duration, 1e9), "byte/s", kind),
          ],
        ...Object.entries(label.facts ?? {}),
        ["Track", row.track.title],
      ]),
    ];
  }

  choose(slice) {
    this.chosen = slice;
    const kernel = slice && report.kernels.rows[this.labels[slice.row.labels[slice.index]].kernel];
    put(
      this.details,
      this.describe(slice) ?? caption("Click a slice, or use the arrow keys, for its details."),
      kernel && link("This kernel's figures", () => go("kernels", kernel)),
    );
    this.plot.redraw();
  }

  moveTo(slice) {
    const { row, index } = slice,
      { plot } = this;
    this.choose(slice);
    const middle = (row.starts[index] + row.ends[index]) / 2;
    const seen = row.ends[index] >= plot.start && row.starts[index] <= plot.end;
    plot.reveal(seen ? clamp(middle, plot.start, plot.end) : middle);
    plot.node.scrollTop = clamp(
      plot.node.scrollTop,
      row.y + LANE_HEIGHT - plot.height,
      row.y - AXIS_HEIGHT,
    );
  }

  step(direction) {
    if (!this.chosen)
      return this.moveTo(this.nearest(this.gpuRows[0] ?? this.rows[0], this.plot.start));
    const { row, index } = this.chosen;
    this.moveTo({ row, index: clamp(index + direction, 0, row.count - 1) });
  }

  climb(direction) {
    if (!this.chosen) return this.step(0);
    const { row, index } = this.chosen;
    const other = this.rows[clamp(this.rows.indexOf(row) + direction, 0, this.rows.length - 1)];
    this.moveTo(this.nearest(other, (row.starts[index] + row.ends[index]) / 2));
  }

  search(text, matches = (label) => label.name.toLowerCase().includes(text)) {
    this.searching = text !== "";
    for (const label of this.labels) label.matches = matches(label);
    this.plot.redraw();
  }

  // The match that starts next after the chosen slice, or else the first.
  findNext(after = this.chosen?.row.starts[this.chosen.index] ?? -Infinity) {
    let best = null;
    for (const row of this.rows) {
      let index = sliceFrom(row, after);
      while (
        index < row.count &&
        (row.starts[index] <= after || !this.labels[row.labels[index]].matches)
      )
        index++;
      if (index < row.count && (!best || row.starts[index] < best.row.starts[best.index]))
        best = { row, index };
    }
    if (best) this.moveTo(best);
    else if (after > -Infinity) this.findNext(-Infinity);
    else put(this.details, caption("Nothing matches."));
  }
}

function thinningNotes({ layers, unnamed }) {
  const notes = layers.flatMap(({ name, merged_within_ns: within, left_out: leftOver }) => [
    within > 0 && `${name} that fit within ${UNITS.ns(within)} of each other are merged`,
    leftOver > 0 && `${grouped(leftOver)} ${name} are left out, for want of tracks`,
  ]);
  notes.push(unnamed > 0 && `${grouped(unnamed)} slices lack their names`);
  return (
    notes.some(Boolean) &&
    note(
      `To keep this page small, ${notes.filter(Boolean).join("; ")}. `,
      "The tables count them all, and ",
      code("--format perfetto"),
      " shows each.",
    )
  );
}

views.push({
  id: "timeline",
  title: "Timeline",
  has: report.timeline?.tracks.length > 0,
  hasKernel: (kernel) => report.timeline.labels.some((label) => label.kernel === kernel.index),
  lacking: report.mode === "count" && ["A timeline, with copies, calls and NVTX ranges", "time"],
  render() {
    const timeline = new Timeline(report.timeline),
      { plot } = timeline;
    const search = searchBox("Find a kernel, call or range", (text) => timeline.search(text));
    search.addEventListener("keydown", (event) => event.key === "Enter" && timeline.findNext());
    const undrawn = report.launches - report.timeline.launches;
    this.show = (kernel) => {
      search.value = kernel.name;
      timeline.search(kernel.name, (label) => label.kernel === kernel.index);
      timeline.findNext(-Infinity);
    };
    return [
      report.mode === "trace" &&
        note("These are the times of the traced run, which the probes stretch."),
      undrawn > 0 &&
        note(`Not drawn, for want of a time: ${launchCount(undrawn)}. The overview says why.`),
      thinningNotes(report.timeline),
      card(
        null,
        el(
          "div.tools",
          {},
          plot.buttons(),
          timeline.gpuRows.length > 0 && button("GPU work", () => timeline.fitGpuWork()),
          search,
          plot.readout,
        ),
        plot.node,
        el(
          "p.legend",
          {},
          report.kernels.rows
            .slice(0, PALETTE.length)
            .map((kernel) => el("span", {}, swatch(kernel.colour), shorten(kernel.name, 28))),
          report.kernels.rows.length > PALETTE.length && el("span", {}, "Greyish: other kernels"),
        ),
        keyHelp([...PLOT_KEYS, ["← → ↑ ↓", "choose a slice"], ["Enter", "zooms to it"]]),
        timeline.details,
      ),
    ];
  },
});
