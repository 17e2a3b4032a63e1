"""The only kernels whose counts need not equal Nsight Compute's: those that poll.

How often a polling loop turns depends on timing. Nsight Compute's figures are for the fewest turns,
so they bound from below what the loop adds to; the kernels' other metrics must still be equal.
"""

# The least share of Nsight Compute's count that a kernel may have.
POLLING_KERNELS = {
    "cooperative_launch": 1.0,
    "bulk_copy": 1.0,
    "tensor_copy": 1.0,
    "remote_stores": 1.0,
    # Under Nsight Compute this one misses its partner and sleeps once; otherwise it may not.
    "side_by_side_left": 0.5,
    "side_by_side_right": 1.0,
}

POLLING_COUNTS = {
    "inst_executed",
    "inst_per_warp",
    "thread_inst_executed",
    "not_predicated_off_thread_inst_executed",
    "inst_integer",
    "inst_bit",
    "inst_uniform",
    "inst_control",
    "inst_compute_ld_st",
    "inst_misc",
    "inst_executed_global_loads",
    "branch",
}

# Polling can move these either way, so they are not compared.
POLLING_SHARES = {
    "warp_execution_efficiency",
    "warp_nonpred_execution_efficiency",
    "branch_efficiency",
}
