// The heading, the tabs and the theme. A view is built when it is first shown.

const tabs = views.filter((view) => view.has);

function reveal(id) {
  const view = tabs.find((own) => own.id === id) ?? tabs[0];
  for (const own of tabs) {
    own.tab.setAttribute("aria-selected", own === view);
    own.tab.tabIndex = own === view ? 0 : -1;
    own.panel.hidden = own !== view;
  }
  if (!view.panel.firstChild) put(view.panel, caveats(), view.render());
  tip.hidden = true;
  return view;
}

// Shows the view and, in it, the kernel or the place that is given.
function go(id, ...choice) {
  const moves = tabs.find((own) => own.id === id).panel.hidden,
    view = reveal(id);
  if (moves) {
    location.hash = id;
    scrollTo(0, 0);
    view.tab.focus();
  }
  if (choice.length) view.show(...choice);
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  put(themeButton, theme === "dark" ? "Light theme" : "Dark theme");
  dispatchEvent(new Event("themechange"));
}

function onTabKey(event) {
  const at = tabs.findIndex((view) => view.tab === event.target);
  const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
  if (to == null || event.altKey) return;
  event.preventDefault();
  go(tabs[(to + tabs.length) % tabs.length].id);
}

function onPageKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select"))
    return;
  const search = document.querySelector("[role=tabpanel]:not([hidden]) input");
  if (event.key === "/" && search) search.focus();
  else if (tabs[event.key - 1]) go(tabs[event.key - 1].id);
  else return;
  event.preventDefault();
}

tabs.forEach((view, index) => {
  view.tab = el(
    "button",
    {
      role: "tab",
      id: `tab-${view.id}`,
      "aria-controls": `panel-${view.id}`,
      title: `Key: ${index + 1}`,
      onclick: () => go(view.id),
      onkeydown: onTabKey,
    },
    view.title,
  );
  view.panel = el("div", {
    role: "tabpanel",
    id: `panel-${view.id}`,
    "aria-labelledby": view.tab.id,
  });
});

const themeButton = button("", () =>
  setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark"),
);
const runCount = report.runs.rows.length + report.runs.left_out;
const { command } = report.runs.rows[0];
document.title = `${shorten(command, 60)} · warpmeter`;
document.body.append(
  el(
    "header",
    {},
    el(
      "div",
      {},
      el(
        "div.title",
        {},
        el("span.brand", {}, "warpmeter"),
        el("h1", { title: command }, command),
        el("span.faint", {}, deviceNames(), runCount > 1 && `, ${grouped(runCount)} recordings`),
        themeButton,
      ),
      el(
        "div.bar",
        {},
        el(
          "nav",
          { role: "tablist", "aria-label": "Views" },
          tabs.map((view) => view.tab),
        ),
        el(
          "p.legend",
          {},
          ["exact", "timed", "modelled"].map(badge),
          el("span", {}, "– no figure"),
        ),
      ),
    ),
  ),
  el(
    "main",
    {},
    tabs.map((view) => view.panel),
  ),
  tip,
);

const systemTheme = matchMedia("(prefers-color-scheme: dark)");
const followSystem = () => setTheme(systemTheme.matches ? "dark" : "light");
systemTheme.addEventListener("change", followSystem);
followSystem();
addEventListener("keydown", onPageKey);
addEventListener("hashchange", () => reveal(location.hash.slice(1)));
reveal(location.hash.slice(1));
