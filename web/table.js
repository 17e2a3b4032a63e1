// A sortable table. A column is {title, of, unit, kind, about}, and text if it has no unit; `cell`
// draws it otherwise, and `meter` adds a bar of that colour, full at `full` or else at the most.

const ROWS_AT_FIRST = 100;

const nameColumn = (title) => ({ title, of: (row) => row.name });
const columnMaker =
  (kind, usual) =>
  (title, of, unit = usual, about = null) => ({ title, of, unit, about, kind });
const exactColumn = columnMaker("exact", "count");
const timedColumn = columnMaker("timed", "ns");
const modelledColumn = columnMaker("modelled", "ratio");

// What has no figure goes last in either direction. Numbers and BigInts compare exactly.
function compareValues(one, other, direction) {
  if (one == null || other == null) return (one == null) - (other == null);
  return direction * (one < other ? -1 : one > other ? 1 : 0);
}

function tableCell(column, row, most) {
  const value = column.of(row);
  if (column.cell) return el(column.unit ? "td" : "td.text", {}, column.cell(row));
  if (!column.unit) return el("td.text", { title: value }, value ?? figure(null));
  return el(
    "td",
    {},
    figure(value, column.unit, column.kind),
    column.meter && value != null && meter(quotient(value, most) ?? 0, column.meter(row)),
  );
}

// Long names of metrics may break after an underscore.
const breakable = (title) => title.split(/(?<=_)/).map((part) => [part, el("wbr")]);

function sortableTable(label, firstColumns, firstRows, limit = ROWS_AT_FIRST) {
  const head = el("tr"),
    body = el("tbody"),
    more = el("p.caption");
  const node = el(
    "div.stack",
    {},
    el("div.scroll", {}, el("table", { "aria-label": label }, el("thead", {}, head), body)),
    more,
  );
  let columns,
    rows = firstRows,
    sorted = null,
    direction = -1,
    chosen = null,
    shown = [];

  function drawRows() {
    const order = sorted
      ? [...rows].sort((one, other) => compareValues(sorted.of(one), sorted.of(other), direction))
      : rows;
    const most = columns.map(
      (column) => column.meter && (column.full ?? largest(firstRows, column.of)),
    );
    shown = order.slice(0, limit);
    put(
      body,
      shown.map((row) =>
        el(
          "tr",
          { class: row === chosen && "chosen" },
          columns.map((column, index) => tableCell(column, row, most[index])),
        ),
      ),
    );
    more.hidden = rows.length > 0 && rows.length <= limit;
    put(
      more,
      !rows.length
        ? "Nothing matches."
        : [
            `${grouped(shown.length)} of ${grouped(rows.length)} rows. `,
            link("Show more", () => {
              limit += 5 * ROWS_AT_FIRST;
              drawRows();
            }),
          ],
    );
  }

  function markOrder() {
    columns.forEach((column, index) => {
      if (column !== sorted) head.children[index].removeAttribute("aria-sort");
      else
        head.children[index].setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    });
  }

  function sortBy(column) {
    direction = column === sorted ? -direction : column.unit ? -1 : 1;
    sorted = column;
    markOrder();
    drawRows();
  }

  node.setColumns = (offered) => {
    columns = offered.filter((column) => column && firstRows.some((row) => column.of(row) != null));
    put(
      head,
      columns.map((column) =>
        el(
          column.unit ? "th" : "th.text",
          { scope: "col" },
          el(
            "button",
            { title: column.about, onclick: () => sortBy(column) },
            breakable(column.title),
          ),
          badge(column.kind),
        ),
      ),
    );
    markOrder();
    drawRows();
  };
  node.setRows = (others) => {
    rows = others;
    drawRows();
  };
  node.choose = (row) => {
    chosen = row;
    shown.forEach((own, index) => body.children[index].classList.toggle("chosen", own === row));
  };
  node.setColumns(firstColumns);
  return node;
}

// For a list that the report cut short: {rows, left_out}.
const leftOut = (list, what) =>
  list.left_out > 0 &&
  caption(
    `To keep this page small, it leaves out ${grouped(list.left_out)} `,
    `more ${what}; `,
    code("--format json"),
    " has all.",
  );

function tableCard(title, list, columns, ...more) {
  return (
    list?.rows.length > 0 &&
    card(title, sortableTable(title, columns, list.rows, 10), leftOut(list, "rows"), more)
  );
}
