#include "metrics/finding_load.h"

/* For a GPU whose limits the recording lacks. */
#define USUAL_SMS 64
#define USUAL_CYCLES_PER_NS 1.7
#define USUAL_DRAM_BYTES_PER_CYCLE 14 /* these three for each SM */
#define USUAL_FP64_LANES 32
#define USUAL_TENSOR_OPERATIONS 2048

#define SECTOR_BYTES 32
#define ISSUES_PER_CYCLE 4
#define CONVERSION_LANES 16
/* An SM's cycles for each sector, when all SMs are at it. */
#define L2_READ_CYCLES 1.5
#define L2_WRITE_CYCLES 2.5
/* In each launch: below it, the model cannot tell. */
#define LEAST_SAVING_NS 1000
/* The share of a peak that good code reaches. */
#define REACHABLE 0.85

static double known_or(double known, double usual) {
    return known > 0 ? known : usual;
}

static double least(double one, double other) {
    return one < other ? one : other;
}

static double gpu_cycles_per_ns(const KernelFacts *facts) {
    return known_or(facts->sm_count, USUAL_SMS) *
           known_or(facts->cycles_per_ns, USUAL_CYCLES_PER_NS);
}

double facts_total(const KernelFacts *facts, unsigned quantity) {
    return facts->totals->missing[quantity] ? 0 : (double)facts->totals->values[quantity];
}

static double tensor_operations(const KernelFacts *facts) {
    return (double)tally_sum(facts->totals, TALLY_TENSOR_FP8, TALLY_TENSOR_INT1);
}

bool facts_are_pipelined(const KernelFacts *facts) {
    return tensor_operations(facts) > 0 || facts_total(facts, TALLY_ASYNC_COPIES) > 0 ||
           facts_total(facts, TALLY_BULK_LOADS) > 0;
}

double load_of_cycle(const KernelFacts *facts) {
    double sms = known_or(facts->sm_count, USUAL_SMS);
    double blocks = known_or(facts_total(facts, QUANTITY_BLOCKS) / (double)facts->launches, sms);
    return sms / least(sms, blocks) / gpu_cycles_per_ns(facts);
}

double load_of_issue(const KernelFacts *facts) {
    return load_of_cycle(facts) / ISSUES_PER_CYCLE / REACHABLE;
}

double load_of_l2_read(const KernelFacts *facts) {
    return load_of_cycle(facts) * L2_READ_CYCLES;
}

double load_of_l2_write(const KernelFacts *facts) {
    return load_of_cycle(facts) * L2_WRITE_CYCLES;
}

double load_of_dram(const KernelFacts *facts) {
    return SECTOR_BYTES / REACHABLE /
           known_or(facts->dram_bytes_per_ns,
                    USUAL_DRAM_BYTES_PER_CYCLE * gpu_cycles_per_ns(facts));
}

static double fp64_lanes(const KernelFacts *facts) {
    return known_or(facts->fp64_flops_per_ns / 2 / gpu_cycles_per_ns(facts), USUAL_FP64_LANES);
}

double load_of_fp64(const KernelFacts *facts) {
    return load_of_cycle(facts) * 32 / fp64_lanes(facts);
}

double load_of_conversion(const KernelFacts *facts) {
    return load_of_cycle(facts) * 32 / least(fp64_lanes(facts), CONVERSION_LANES);
}

void load_add_totals(Load *load, const KernelFacts *facts) {
    load->units[LOAD_TENSOR] +=
        known_or(facts->tensor_ns,
                 tensor_operations(facts) / USUAL_TENSOR_OPERATIONS / gpu_cycles_per_ns(facts)) /
        REACHABLE;
    load->units[LOAD_L2] +=
        facts_total(facts, TALLY_BULK_LOAD_BYTES) / SECTOR_BYTES * load_of_l2_read(facts) +
        facts_total(facts, TALLY_BULK_STORE_BYTES) / SECTOR_BYTES * load_of_l2_write(facts);
    /* Without addresses, each request is taken for a row of words. */
    if (facts->totals->missing[TALLY_GLOBAL_LOAD_SECTORS])
        load->units[LOAD_L2] += 4 * facts_total(facts, TALLY_GLOBAL_LOADS) * load_of_l2_read(facts);
    if (facts->totals->missing[TALLY_GLOBAL_STORE_SECTORS])
        load->units[LOAD_L2] +=
            4 * facts_total(facts, TALLY_GLOBAL_STORES) * load_of_l2_write(facts);
}

void load_add(Load *sum, const Load *more) {
    for (int unit = 0; unit < LOAD_UNITS; unit++)
        sum->units[unit] += more->units[unit];
}

double load_peak(const Load *load) {
    double peak = 0;
    for (int unit = 0; unit < LOAD_UNITS; unit++)
        peak = load->units[unit] > peak ? load->units[unit] : peak;
    return peak;
}

double load_saved_share(const KernelFacts *facts, const Load *load, const Load *relief) {
    double floor = (double)facts->launches * LAUNCH_FLOOR_NS;
    double time = known_or(facts->time_ns, floor + load_peak(load));
    Load left, saved;
    for (int unit = 0; unit < LOAD_UNITS; unit++) {
        /* No unit was busy for longer than the kernel ran, whatever the model says. */
        double scale = load->units[unit] > time ? time / load->units[unit] : 1;
        saved.units[unit] = scale * least(relief->units[unit], load->units[unit]);
        left.units[unit] = scale * load->units[unit] - saved.units[unit];
    }
    double saving = least(load_peak(&saved), time - floor - load_peak(&left));
    return saving >= (double)facts->launches * LEAST_SAVING_NS ? saving / time : 0;
}
