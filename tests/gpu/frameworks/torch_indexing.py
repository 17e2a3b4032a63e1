"""PyTorch's operators that move, select, sort and scatter; sparse products; linear algebra."""

import torch
from operators import FLOATS, Table, run
from torch import linalg
from torch.nn import functional


def positive_definite(matrices):
    size = matrices.shape[-1]
    return matrices @ matrices.mT + size * torch.eye(size, device=matrices.device)


MOVES = {
    "cat": lambda x: torch.cat([x(30, 70), x(30, 5), x(30, 128)], 1),
    "stack": lambda x: torch.stack([x(30, 64), x(30, 64)]),
    "transpose": lambda x: x(17, 40, 33).permute(2, 0, 1).contiguous(),
    "flip": lambda x: x(30, 70).flip(0, 1),
    "roll": lambda x: x(30, 70).roll(5, 1),
    "tril": lambda x: x(4, 50, 50).tril(),
    "repeat": lambda x: x(30, 7).repeat(3, 5),
    "unfold": lambda x: x(20, 90).unfold(1, 8, 3).contiguous(),
    "masked_select": lambda x: x(90, 70)[x.indices(2, 90, 70) == 1],
    "masked_scatter": lambda x: x(900).masked_scatter(x.indices(2, 900) == 1, x(900)),
    "nonzero": lambda x: (x(90, 70) > 1).nonzero(),
    # Nearly all this kernel's registers are in flight at some of its barriers.
    "sort_unstable": lambda x: [x(40, 20).sort(descending=down).values for down in (False, True)],
    # PyTorch has a sort for each range of lengths.
    **{f"sort_{n}": lambda x, n=n: x(3, n).sort(stable=True) for n in (20, 100, 1000, 4000, 30000)},
}

# Without ties, since timing may decide between equals.
SELECTIONS = {
    "topk": lambda x: x(20, 500).topk(9),
    "topk_long": lambda x: x(2, 90000).topk(40),
    "kthvalue": lambda x: x(20, 500).kthvalue(77),
    "median": lambda x: x(20, 501).median(1),
    "searchsorted": lambda x: torch.searchsorted(x(900).sort().values, x(2000)),
    "histc": lambda x: x(9000).detach().histc(40),
    "quantile": lambda x: x(20, 500).quantile(0.3, 1),
}

SCATTERS = {
    "index": lambda x: x(200, 40)[x.indices(200, 500)],
    "index_select": lambda x: x(200, 40).index_select(0, x.indices(200, 500)),
    "index_add": lambda x: x(200, 41).index_add(0, x.indices(200, 500), x(500, 41)),
    "index_put": lambda x: x(200, 40).index_put((x.indices(200, 500),), x(500, 40), True),
    "gather": lambda x: x(40, 200).gather(1, x.indices(200, 40, 300)),
    "scatter_add": lambda x: x(40, 200).scatter_add(1, x.indices(200, 40, 300), x(40, 300)),
    "scatter_max": lambda x: x(300).scatter_reduce(0, x.indices(300, 900), x(900), "amax").detach(),
    "take": lambda x: x(40, 200).take(x.indices(8000, 900)),
    "cummax": lambda x: x(40, 30).cummax(1),
    "repeat_interleave": lambda x: x(300, 9).repeat_interleave(x.indices(4, 300), 0),
    "embedding": lambda x: functional.embedding(x.indices(500, 900), x(500, 48)),
    "embedding_long": lambda x: functional.embedding(x.indices(500, 5000), x(500, 48)),
    "embedding_bag": lambda x: functional.embedding_bag(x.indices(99, 50, 4), x(99, 48)),
    "reflection_pad": lambda x: functional.pad(x(2, 3, 20, 20), (3, 2, 1, 4), "reflect"),
    "replication_pad": lambda x: functional.pad(x(2, 3, 20, 20), (3, 2, 1, 4), "replicate"),
}

SETS = {
    "unique": lambda x: x(9000).unique(return_inverse=True, return_counts=True),
    "unique_consecutive": lambda x: (x(9000) // 50).unique_consecutive(return_counts=True),
    "bincount": lambda x: x(9000).bincount(),
    "mode": lambda x: x(20, 300).mode(1).values,
    "isin": lambda x: torch.isin(x(3000), x(60)),
    "one_hot": lambda x: functional.one_hot(x(300), 100),
    "sort_integers": lambda x: x(50000).sort(stable=True),
}

SPARSE = {
    "coo_product": lambda x: torch.sparse.mm(x(90, 120).detach().to_sparse(), x(120, 40)),
    "csr_product": lambda x: x(90, 120).detach().to_sparse_csr() @ x(120, 40).detach(),
    "coo_sum": lambda x: x(90, 70).detach() + x(90, 70).detach().to_sparse(),
}

ALGEBRA = {
    "solve": lambda x: linalg.solve(positive_definite(x(70, 70)), x(70, 5)),
    "inverse_batched": lambda x: linalg.inv(positive_definite(x(20, 12, 12))),
    "cholesky": lambda x: linalg.cholesky(positive_definite(x(70, 70))),
    "slogdet": lambda x: linalg.slogdet(x(40, 40)),
    "qr": lambda x: linalg.qr(x(50, 20)),
    "svd_batched": lambda x: linalg.svdvals(x(6, 16, 12)),
    "eigenvalues": lambda x: linalg.eigvalsh(positive_definite(x(40, 40))),
    "triangular": lambda x: linalg.solve_triangular(
        positive_definite(x(60, 60)), x(60, 9), upper=True
    ),
    "matrix_exp": lambda x: linalg.matrix_exp(x(3, 10, 10) / 4),
    "cross": lambda x: linalg.cross(x(300, 3), x(300, 3)),
    "cdist": lambda x: torch.cdist(x(20, 30), x(22, 30), 3),
    "rfft": lambda x: torch.view_as_real(torch.fft.rfft(x(9, 360))),
}

TABLES = (
    Table((torch.float32, torch.bfloat16, torch.int64), MOVES),
    Table((torch.float32, torch.float64), SELECTIONS),
    Table(FLOATS, SCATTERS, whole_numbers=True),
    Table((torch.int64,), SETS),
    Table((torch.float32, torch.float64), SPARSE, whole_numbers=True),
    Table((torch.float64,), ALGEBRA, rounded=True),
)

if __name__ == "__main__":
    run(*TABLES)
