// What to fix, the largest saving first.

const FINDINGS_AT_FIRST = 5;
const findings = (report.findings?.rows ?? []).map((finding, index) => ({
  ...finding,
  kernel: report.kernels.rows[report.findings.kernels[index]],
  mangled: finding.kernel,
}));

function findingSaving({ estimated_saving_ns: time, estimated_share: share, mangled }) {
  if (!time && !share) return el("div.saving", {}, figure(null), caption("no estimate"));
  return el(
    "div.saving",
    {},
    time
      ? figure(Number(Number(time).toPrecision(2)), "ns", "modelled")
      : figure(100 * share, "percent", "modelled"),
    caption(time ? "could be saved" : mangled ? "of the kernel's time" : "of the GPU's span"),
  );
}

function findingPlace(finding) {
  const { kernel, file, line, address } = finding;
  const text = file
    ? `${baseName(file)}:${line}`
    : address != null
      ? `${finding.opcode} at ${hex(address, 4)}`
      : null;
  if (!text) return null;
  return kernel && hasSource(kernel) ? link(text, () => go("source", kernel, finding), file) : text;
}

function findingEntry(finding) {
  const { kernel } = finding;
  const places = (lead, lines) =>
    lines?.length > 0 &&
    el(
      "span.faint",
      {},
      `${lead} ${lines.map(({ file, line }) => `${baseName(file)}:${line}`).join(", ")}`,
    );
  return el(
    "article.finding",
    {},
    findingSaving(finding),
    el(
      "div.body",
      {},
      el(
        "div.tools",
        {},
        el("h3", {}, finding.title),
        kernel ? kernelLink(kernel) : finding.mangled,
        findingPlace(finding),
        places("inlined at", finding.inlined_at),
        places("also", finding.other_lines),
        finding.range && el("span.faint", {}, `in the range ${finding.range}`),
      ),
      finding.text &&
        el(
          "p",
          {},
          code(finding.text.trim()),
          finding.source_state === "unverified" &&
            el("span.caption", {}, " The file may have changed since the build."),
        ),
      el("p", {}, finding.evidence),
      el("p.faint", {}, el("strong", {}, "Fix: "), finding.fix),
    ),
  );
}

function findingsCard(list) {
  const rest = list.slice(FINDINGS_AT_FIRST);
  const more =
    rest.length > 0 &&
    link(`Show ${rest.length} more`, () => {
      const entries = rest.map(findingEntry);
      more.replaceWith(...entries);
      entries[0].tabIndex = -1;
      entries[0].focus();
    });
  return card(
    "Findings",
    list.length
      ? list.slice(0, FINDINGS_AT_FIRST).map(findingEntry)
      : el("p", {}, "No fault was found."),
    more,
    leftOut(report.findings, "findings"),
    caption(list.length > 0 && `${report.findings.legend} `, report.findings.unknown),
  );
}
