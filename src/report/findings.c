#include "report/findings.h"

#include <stdlib.h>

#include "metrics/finding_kernel.h"
#include "report/findings_parts.h"
#include "report/roofline.h"
#include "report/values.h"

#define OTHER_LINES 3
#define LEAST_GRID_SHARE 0.15
/* For each block: without a time, this many instructions show that a launch is not a short one. */
#define LONG_BLOCK 50000

/* A kernel, while it is judged. */
typedef struct {
    Findings *findings;
    const KernelSum *kernel;
    KernelJudge judge;
    KernelSource source;
    uint32_t entry; /* the place of its first instruction */
} Hearing;

static void finding_clear(Finding *finding) {
    buffer_clear(&finding->evidence);
    buffer_clear(&finding->lines);
    buffer_clear(&finding->others);
}

void findings_add(Findings *findings, Finding *finding) {
    text_string(&finding->evidence);
    findings->items.failed |=
        finding->evidence.failed || finding->lines.failed || finding->others.failed;
    if (!findings->items.failed)
        buffer_append(&findings->items, finding, sizeof *finding);
    if (findings->items.failed)
        finding_clear(finding);
}

static double known_or_zero(uint32_t figure) {
    return figure == WIRE_NONE ? 0 : figure;
}

static KernelFacts facts_of(const KernelSum *kernel) {
    const StoredSetup *setup = kernel->setup;
    const StoredDevice *device = setup->kernel->device;
    Ceilings ceilings = device_ceilings(device);
    KernelFacts facts = {.totals = &kernel->totals,
                         .launches = kernel->launches,
                         .sm_count = device ? (uint32_t)known_or_zero(device->sm_count) : 0,
                         .blocks_per_sm = (uint32_t)known_or_zero(setup->blocks_per_sm),
                         .limiter = setup->limiter,
                         .cycles_per_ns = device ? known_or_zero(device->clock_khz) / 1e6 : 0,
                         .dram_bytes_per_ns = ceilings.dram_bytes / 1e9,
                         .fp64_flops_per_ns = ceilings.flops[PIPE_FP64] / 1e9};
    /* The counted launches are taken to have run at the pace of those that have a time too. */
    const WideCount *joined = kernel->joined.values;
    if (kernel->joined_launches && joined[TALLY_WARP_INSTRUCTIONS])
        facts.time_ns = (double)joined[QUANTITY_DURATION] /
                        (double)joined[TALLY_WARP_INSTRUCTIONS] *
                        (double)kernel->totals.values[TALLY_WARP_INSTRUCTIONS];
    RooflinePoint point;
    if (facts.time_ns > 0 && roofline_place(&kernel->joined, device, &point) &&
        point.pipe >= PIPE_TENSOR_FP16)
        facts.tensor_ns = point.compute_share * facts.time_ns;
    return facts;
}

static void hear(void *context, const ExecutedInstruction *instruction, uint32_t place) {
    Hearing *hearing = context;
    hearing->entry = hearing->entry == WIRE_NONE ? place : hearing->entry;
    judge_add(&hearing->judge, instruction, place);
}

static const SourcePlace *place_at(const Hearing *hearing, uint32_t place) {
    return &BUFFER_ITEMS(&hearing->source.places, SourcePlace)[place];
}

static void add_line(Buffer *lines, const Hearing *hearing, uint32_t place) {
    const KernelSource *source = &hearing->source;
    const SourceLine *line =
        &BUFFER_ITEMS(&source->lines, SourceLine)[place_at(hearing, place)->line];
    const SourceFile *file = &BUFFER_ITEMS(&source->files, SourceFile)[line->file];
    BUFFER_PUSH(lines, FindingLine, file->path, source_line_text(source, line), line->number,
                file->state);
}

static void locate(Finding *finding, const Hearing *hearing, const Verdict *verdict) {
    const SourcePlace *worst = place_at(hearing, verdict->places[0]);
    if (worst->line == WIRE_NONE) {
        finding->function = worst->function;
        finding->opcode = worst->opcode;
        finding->offset = worst->offset;
        return;
    }
    for (uint32_t at = verdict->places[0]; at != WIRE_NONE; at = place_at(hearing, at)->caller)
        add_line(&finding->lines, hearing, at);
    for (uint32_t i = 1; i < verdict->place_count; i++) {
        uint32_t line = place_at(hearing, verdict->places[i])->line;
        bool fresh = line != WIRE_NONE && BUFFER_COUNT(&finding->others, FindingLine) < OTHER_LINES;
        for (uint32_t earlier = 0; earlier < i; earlier++)
            fresh = fresh && place_at(hearing, verdict->places[earlier])->line != line;
        if (fresh)
            add_line(&finding->others, hearing, verdict->places[i]);
    }
}

/* A fault of the launch is put at the kernel's own first line. */
static void locate_kernel(Finding *finding, const Hearing *hearing) {
    uint32_t at = hearing->entry;
    if (at == WIRE_NONE || place_at(hearing, at)->line == WIRE_NONE)
        return;
    while (place_at(hearing, at)->caller != WIRE_NONE)
        at = place_at(hearing, at)->caller;
    add_line(&finding->lines, hearing, at);
}

static void judge_code(Hearing *hearing) {
    for (FindingKind kind = 0; kind <= FINDING_OCCUPANCY; kind++) {
        Finding finding = {.kind = kind, .kernel = hearing->kernel};
        Verdict verdict;
        if (!judge_verdict(&hearing->judge, kind, &verdict, &finding.evidence))
            continue;
        finding.share = verdict.share;
        finding.saving_ns = (uint64_t)(verdict.share * (double)hearing->kernel->time.total_ns);
        if (verdict.place_count)
            locate(&finding, hearing, &verdict);
        else
            locate_kernel(&finding, hearing);
        findings_add(hearing->findings, &finding);
    }
}

static void judge_grid(Hearing *hearing, SmallGrids grids) {
    const KernelSum *kernel = hearing->kernel;
    const KernelFacts *facts = &hearing->judge.facts;
    Finding finding = {.kind = FINDING_SMALL_GRID, .kernel = kernel, .saving_ns = grids.saving_ns};
    double blocks = facts_total(facts, QUANTITY_BLOCKS);
    if (kernel->time.total_ns) {
        finding.share = (double)grids.saving_ns / (double)kernel->time.total_ns;
    } else if (blocks > 0 && 2 * blocks <= (double)kernel->launches * facts->sm_count &&
               facts_total(facts, TALLY_WARP_INSTRUCTIONS) >= LONG_BLOCK * blocks) {
        grids = (SmallGrids){.launches = kernel->launches, .blocks = (uint64_t)blocks};
        finding.share = 1 - blocks / (double)kernel->launches / facts->sm_count;
    }
    if (!grids.launches || finding.share < LEAST_GRID_SHARE)
        return;
    Buffer *text = &finding.evidence;
    uint64_t each = (grids.blocks + grids.launches / 2) / grids.launches;
    text_add_grouped_count(text, grids.launches);
    text_format(text, " %s %s%u %s for %u SMs",
                plural(grids.launches, "launch had", "launches had"),
                each * grids.launches == grids.blocks ? "" : "about ", (unsigned)each,
                plural(each, "block", "blocks"), facts->sm_count);
    if (grids.time_ns) {
        text_add(text, ", and ran for ");
        value_add_duration(text, grids.time_ns);
        text_add(text, " with no other kernel of the process beside");
        text_add(text, plural(grids.launches, " it", " them"));
    }
    text_add(text, ".");
    locate_kernel(&finding, hearing);
    findings_add(hearing->findings, &finding);
}

static bool judge_kernel(Findings *findings, const Report *report, const KernelSum *kernel,
                         SmallGrids grids) {
    Hearing hearing = {.findings = findings,
                       .kernel = kernel,
                       .judge.facts = facts_of(kernel),
                       .entry = WIRE_NONE};
    bool counted = !report->timed && kernel->launches;
    bool judged = !counted ||
                  (source_visit(&hearing.source, report, kernel, (SourceVisitor){hear, &hearing}) &&
                   !judge_failed(&hearing.judge));
    if (judged && counted)
        judge_code(&hearing);
    if (judged)
        judge_grid(&hearing, grids);
    source_clear(&hearing.source);
    judge_clear(&hearing.judge);
    return judged;
}

/* Without times, a share weighs as much as its kernel's instructions. */
static double weight_of(const Finding *finding) {
    return finding->kernel ? finding->share * (double)finding->kernel->weight : 0;
}

static int compare_findings(const void *left, const void *right) {
    const Finding *one = left, *other = right;
    if (one->saving_ns != other->saving_ns)
        return ORDER(other->saving_ns, one->saving_ns);
    if (weight_of(one) != weight_of(other))
        return ORDER(weight_of(other), weight_of(one));
    return one->kind != other->kind ? ORDER(one->kind, other->kind)
                                    : ORDER((uintptr_t)one->kernel, (uintptr_t)other->kernel);
}

static const char *unknown_of(const Report *report) {
    if (report->timed)
        return "With times alone, the kernels' code was not looked at; 'warpmeter analyze' does "
               "that.";
    if (report->joined)
        return report->once ? "With --once the timeline has holes, so launch-bound stretches and "
                              "needless synchronising were not looked for."
                            : NULL;
    return report->recorded & TALLY_ADDRESSES
               ? "With counts alone, low occupancy and the host's faults were not looked "
                 "for; 'warpmeter analyze' does that."
               : "With counts alone and no addresses, the faults of memory accesses, of "
                 "occupancy and of the host were not looked for; 'warpmeter analyze' does that.";
}

bool findings_of_report(Findings *findings, const Report *report) {
    if (report->traced) {
        *findings = (Findings){.unknown = "A trace gives no findings; 'warpmeter analyze' does."};
        return true;
    }
    *findings = (Findings){.unknown = unknown_of(report)};
    size_t count = BUFFER_COUNT(&report->kernels, KernelSum);
    SmallGrids *grids = calloc(count + 1, sizeof *grids);
    bool judged =
        grids && (!report_has_times(report) || findings_of_timeline(findings, report, grids));
    for (size_t i = 0; judged && i < count; i++) {
        const KernelSum *kernel = &BUFFER_ITEMS(&report->kernels, KernelSum)[i];
        judged = judge_kernel(findings, report, kernel, grids[kernel->id]);
    }
    free(grids);
    sort_items(&findings->items, sizeof(Finding), compare_findings);
    return judged && !findings->items.failed;
}

void findings_clear(Findings *findings) {
    for (size_t i = 0; i < BUFFER_COUNT(&findings->items, Finding); i++)
        finding_clear(&BUFFER_ITEMS(&findings->items, Finding)[i]);
    buffer_clear(&findings->items);
}
