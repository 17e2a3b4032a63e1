// A canvas with a time axis that the wheel, a drag and the keyboard move.

const AXIS_HEIGHT = 26;

class TimePlot {
  // `draw(context)` paints below the axis; `describe(x, y)` gives a tip; `keys` adds to the keys.
  constructor({ label, gutter, first, last, shortest, draw, describe, onpick, keys }) {
    Object.assign(this, { gutter, first, last: Math.max(last, first + shortest), shortest, draw });
    this.canvas = el("canvas", { tabindex: 0, role: "application", "aria-label": label });
    this.spacer = el("div");
    this.node = el("div.plot", { tabindex: -1 }, this.canvas, this.spacer);
    this.readout = el("span.caption", { "data-role": "span" });
    this.width = 0;
    this.show(this.first, this.last);
    this.node.addEventListener("scroll", () => this.redraw());
    new ResizeObserver(() => this.redraw()).observe(this.node);
    addEventListener("themechange", () => this.redraw());
    this.followPointer(describe, onpick);
    this.followKeys(keys);
  }

  get span() {
    return this.end - this.start;
  }
  get scale() {
    return (this.width - this.gutter) / this.span;
  }
  xOf(time) {
    return this.gutter + (time - this.start) * this.scale;
  }
  timeAt(x) {
    return this.start + (x - this.gutter) / this.scale;
  }

  // The canvas stays as tall as the view, and the spacer makes the rest scroll.
  setHeight(height, whole = height) {
    this.height = height;
    this.canvas.style.height = `${height}px`;
    this.node.style.maxHeight = `${height + 2}px`;
    this.spacer.style.height = `${whole - height}px`;
  }

  show(start, end) {
    const span = clamp(end - start, this.shortest, this.last - this.first);
    this.start = clamp((start + end - span) / 2, this.first, this.last - span);
    this.end = this.start + span;
    put(
      this.readout,
      `${UNITS.ns(Math.round(span))} in view, from ${instant(this.start, span / 1000)}`,
    );
    this.redraw();
  }

  zoom(factor, around = this.start + this.span / 2) {
    const span = clamp(this.span / factor, this.shortest, this.last - this.first);
    const start = around - ((around - this.start) * span) / this.span;
    this.show(start, start + span);
  }

  pan(time) {
    this.show(this.start + time, this.end + time);
  }

  buttons() {
    return [
      button("+", () => this.zoom(2), "Zoom in"),
      button("−", () => this.zoom(0.5), "Zoom out"),
      button("All", () => this.show(this.first, this.last)),
    ];
  }

  redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.width = this.canvas.clientWidth;
      if (this.width > this.gutter) this.paint();
    });
  }

  paint() {
    this.canvas.width = Math.round(this.width * devicePixelRatio);
    this.canvas.height = Math.round(this.height * devicePixelRatio);
    const context = this.canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `12px ${getComputedStyle(document.body).fontFamily}`;
    context.textBaseline = "middle";
    const { step, values } = ticks(this.start, this.end, (this.width - this.gutter) / 130);
    context.fillStyle = themed("rule");
    for (const time of values) context.fillRect(Math.round(this.xOf(time)), 0, 1, this.height);
    context.save();
    context.beginPath();
    context.rect(0, AXIS_HEIGHT, this.width, this.height);
    context.clip();
    this.draw(context);
    context.restore();
    context.fillRect(0, AXIS_HEIGHT - 1, this.width, 1);
    context.fillStyle = themed("faint");
    for (const time of values)
      context.fillText(instant(time, step), this.xOf(time) + 5, AXIS_HEIGHT / 2);
  }

  followPointer(describe, onpick) {
    const { canvas } = this;
    let drag = null;
    canvas.addEventListener(
      "wheel",
      (event) => {
        if (event.offsetX < this.gutter) return;
        event.preventDefault();
        const pixels = event.deltaMode ? 30 : 1;
        if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
          this.pan(((event.deltaX || event.deltaY) * pixels) / this.scale);
        else this.zoom(2 ** ((-event.deltaY * pixels) / 200), this.timeAt(event.offsetX));
        showTip(event, null);
      },
      { passive: false },
    );
    canvas.addEventListener("pointerdown", (event) => {
      drag = { x: event.clientX, moved: false };
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (drag && (drag.moved ||= Math.abs(event.clientX - drag.x) > 3)) {
        this.pan((drag.x - event.clientX) / this.scale);
        drag.x = event.clientX;
      }
      showTip(event, !drag && describe(event.offsetX, event.offsetY));
    });
    canvas.addEventListener("pointerup", (event) => {
      if (drag && !drag.moved) onpick(event.offsetX, event.offsetY);
      drag = null;
    });
    canvas.addEventListener("pointercancel", () => {
      drag = null;
    });
    canvas.addEventListener("pointerleave", (event) => showTip(event, null));
  }

  followKeys(more) {
    const closer = () => this.zoom(2, this.focus?.()),
      farther = () => this.zoom(0.5);
    const keys = {
      "+": closer,
      "=": closer,
      w: closer,
      "-": farther,
      s: farther,
      a: () => this.pan(-this.span / 5),
      d: () => this.pan(this.span / 5),
      0: () => this.show(this.first, this.last),
      ...more,
    };
    this.canvas.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
      event.preventDefault();
      keys[event.key]();
    });
  }

  // Pans as little as will bring the time into view.
  reveal(time) {
    if (time < this.start || time > this.end) this.pan(time - this.start - this.span / 2);
    this.focus = () => (time >= this.start && time <= this.end ? time : undefined);
    this.redraw();
  }
}

const PLOT_KEYS = [
  ["W S", "or the wheel zooms"],
  ["A D", "or a drag pans"],
  ["0", "shows all"],
];

// Writes as much of the text as fits.
function fitText(context, text, x, y, width) {
  if (width < 24) return;
  let part = shorten(text, Math.ceil(width / 4));
  for (let size; (size = context.measureText(part).width) > width && part.length > 2; )
    part = shorten(
      part,
      Math.max(2, Math.min(part.length - 1, Math.floor((part.length * width) / size))),
    );
  context.fillText(part, x, y);
}
