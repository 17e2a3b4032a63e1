"""Reads the page as a person would."""

PANEL = "[role=tabpanel]:visible"
PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def tabs(page):
    return page.get_by_role("tab").all_text_contents()


def turn_to(page, title):
    page.get_by_role("tab", name=title).click()
    page.evaluate(PAINTED)


def text(page, selector=""):
    return page.locator(f"{PANEL} {selector}").first.inner_text()


def table(page, label):
    """A dictionary for each row. A heading is its title, and its kind in brackets."""
    headings, *rows = page.locator(f"{PANEL} table[aria-label='{label}']").evaluate(
        """(table) => [...table.rows].map((row) => [...row.cells].map((cell) => {
             const kind = cell.querySelector(".kind")?.textContent, whole = cell.textContent;
             return kind ? `${whole.slice(0, -kind.length)} (${kind})` : whole;
           }))"""
    )
    return [dict(zip(headings, row)) for row in rows]


def column(page, label, heading):
    return [row[heading] for row in table(page, label)]


def details(page):
    """Of the chosen slice or cell."""
    return page.locator(f"{PANEL} .details").evaluate(
        """(node) => Object.fromEntries([["name", node.querySelector("h3")?.textContent],
             ...[...node.querySelectorAll("dt")].map((term) =>
               [term.textContent, term.nextSibling.textContent])])"""
    )


def in_view(page):
    return text(page, "[data-role=span]")


def pixel(page, x, y):
    """Of the plot, as [red, green, blue, alpha]."""
    page.evaluate(PAINTED)
    return page.locator(f"{PANEL} canvas").evaluate(
        """(canvas, [x, y]) => {
             const copy = new OffscreenCanvas(1, 1).getContext("2d");
             copy.drawImage(canvas, -x, -y);
             return [...copy.getImageData(0, 0, 1, 1).data];
           }""",
        [round(x), round(y)],
    )


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def visit_all(page):
    """The text of every view, in none of which a figure may have gone wrong."""
    texts = {}
    for index, title in enumerate(tabs(page)):
        press(page, str(index + 1))
        page.evaluate(PAINTED)
        texts[title] = text(page)
        for broken in ("NaN", "undefined", "null", "Infinity", "[object", "false"):
            assert broken not in texts[title].replace("is false", ""), title
    return texts
