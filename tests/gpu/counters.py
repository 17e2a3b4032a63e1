"""What Nsight Compute is asked about each program, under the short names that expected/ has."""

from __future__ import annotations

from dataclasses import dataclass

from generated_programs import GENERATED
from programs import DRAM, TRAFFIC


@dataclass(frozen=True)
class Request:
    runs: tuple[dict[str, str], ...]
    options: tuple[str, ...]
    any_gpu: bool = True  # Whether the figures hold for all GPUs that run the same code.

    @property
    def columns(self) -> list[str]:
        return [name for run in self.runs for name in run]


def thread_metric(name: str) -> str:
    return f"smsp__sass_thread_inst_executed_op_{name}_pred_on.sum"


def warp_metric(name: str) -> str:
    return f"smsp__sass_inst_executed_op_{name}.sum"


THREAD_NAMES = (
    *("fp16", "fp32", "fp64", "integer", "conversion", "control", "memory"),
    *("inter_thread_communication", "misc", "bit", "uniform"),
    *("hadd", "hmul", "hfma", "fadd", "fmul", "ffma", "dadd", "dmul", "dfma"),
)
WARP_NAMES = (
    *("global_ld", "global_st", "global_atom", "global_red", "local_ld", "local_st"),
    *("shared_ld", "shared_st", "shared_atom", "texture", "branch"),
)

INSTRUCTIONS = {
    "warps": "smsp__warps_launched.sum",
    "inst": "smsp__sass_inst_executed.sum",
    "threads": "smsp__sass_thread_inst_executed.sum",
    "threads_on": "smsp__sass_thread_inst_executed_pred_on.sum",
    **{name: thread_metric(name) for name in THREAD_NAMES},
    **{name: warp_metric(name) for name in WARP_NAMES},
    # Surfaces have only hardware counters.
    **{
        f"surface_{name}": f"smsp__inst_executed_op_surface_{name}.sum"
        for name in ("ld", "st", "atom", "red")
    },
    "targets": "smsp__sass_branch_targets.sum",
    "targets_uniform": "smsp__sass_branch_targets_threads_uniform.sum",
    "targets_divergent": "smsp__sass_branch_targets_threads_divergent.sum",
    "occupancy": "sm__maximum_warps_per_active_cycle_pct",
}

L1_OPERATIONS = ("global_ld", "global_st", "global_atom", "global_red", "local_ld", "local_st")
SHARED_OPERATIONS = ("ld", "st", "atom")
MATRICES_AND_COPIES = ("ldsm", "stsm", "ldgsts")


def family(column: str, metric: str, operations: tuple[str, ...]) -> dict[str, str]:
    return {column.format(name): metric.format(name.replace("_", "_op_")) for name in operations}


def shared(operations: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"shared_{name}" for name in operations)


# A column that starts with "hw" is a hardware counter; the others come from patched code.
MEMORY = {
    **family(
        "{}_sectors",
        "smsp__sass_l1tex_t_sectors_pipe_lsu_mem_{}.sum",
        (*L1_OPERATIONS, "global_ldgsts"),
    ),
    **family(
        "{}_bytes",
        "smsp__sass_data_bytes_mem_{}.sum",
        (*L1_OPERATIONS[:4], "global_ldgsts", *shared((*SHARED_OPERATIONS, "ldsm", "stsm"))),
    ),
    **family(
        "{}_wavefronts",
        "smsp__sass_l1tex_data_pipe_lsu_wavefronts_mem_{}.sum",
        shared((*SHARED_OPERATIONS, *MATRICES_AND_COPIES)),
    ),
    **family(
        "{}_conflicts",
        "smsp__sass_l1tex_data_bank_conflicts_pipe_lsu_mem_{}.sum",
        shared(MATRICES_AND_COPIES),
    ),
    **family(
        "{}_efficiency",
        "smsp__sass_average_data_bytes_per_sector_mem_{}.pct",
        L1_OPERATIONS[:2],
    ),
    "global_ldgsts_requests": "smsp__sass_l1tex_t_requests_pipe_lsu_mem_global_op_ldgsts.sum",
    "inst": INSTRUCTIONS["inst"],
    "threads": INSTRUCTIONS["threads"],
    **family("hw_{}_requests", "l1tex__t_requests_pipe_lsu_mem_{}.sum", L1_OPERATIONS),
    "hw_global_ld_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    **family(
        "hw_{}_wavefronts", "l1tex__data_pipe_lsu_wavefronts_mem_{}.sum", shared(("ld", "st"))
    ),
    **family(
        "hw_{}_conflicts",
        "l1tex__data_bank_conflicts_pipe_lsu_mem_{}.sum",
        shared(SHARED_OPERATIONS),
    ),
    "hw_texture": "smsp__inst_executed_op_texture.sum",
    "hw_surface_ld": INSTRUCTIONS["surface_ld"],
    "hw_surface_st": INSTRUCTIONS["surface_st"],
}

# By themselves these take one pass. With more, what Nsight Compute restores is counted as written.
DRAM_SECTORS = {"dram_read": "dram__sectors_read.sum", "dram_write": "dram__sectors_write.sum"}
CACHE_SECTORS = {
    "l1_read": MEMORY["hw_global_ld_sectors"],
    "l1_read_hit": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld_lookup_hit.sum",
    **{
        f"l2_{name}": f"lts__t_sectors_srcunit_tex_op_{name}.sum"
        for name in ("read", "write", "red")
    },
    "l2_read_hit": "lts__t_sectors_srcunit_tex_op_read_lookup_hit.sum",
}

# Few, as there are hundreds of kernels. Only the first is for the code without any patch.
FEW = {"hw_inst": "smsp__inst_executed.sum"} | {
    name: (INSTRUCTIONS | MEMORY)[name]
    for name in (
        *("inst", "threads", "threads_on", "fp16", "fp32", "fp64", "integer", "conversion"),
        *("control", "memory", "inter_thread_communication", "misc", "bit", "uniform"),
        *("global_ld", "global_st", "global_atom", "global_red", "local_ld", "local_st"),
        *("shared_ld", "shared_st", "shared_atom", "targets", "targets_divergent"),
        *("global_ld_sectors", "global_st_sectors", "global_red_sectors", "local_st_sectors"),
        *("shared_st_wavefronts", "shared_atom_wavefronts"),
    )
}

USUAL_REQUEST = Request((INSTRUCTIONS,), ("--cache-control=none", "--section=Occupancy"))
REQUESTS = {
    TRAFFIC.name: Request((MEMORY,), ("--cache-control=none",)),
    DRAM.name: Request((DRAM_SECTORS, CACHE_SECTORS), ("--cache-control=all",), any_gpu=False),
    GENERATED.name: Request((FEW,), ("--cache-control=none",)),
}


def request_for(program: str) -> Request:
    return REQUESTS.get(program, USUAL_REQUEST)
