"""PyTorch's pointwise operators, reductions, scans and random numbers."""

import torch
from operators import DEVICE, FLOATS, HALVES, INTEGERS, Table, run
from torch.nn import functional


def on(module, names: str, apply) -> dict:
    """Gives apply(function, inputs) for each of the module's functions."""
    return {name: lambda x, name=name: apply(getattr(module, name), x) for name in names.split()}


def vector(function, x):
    return function(x(3001))


def broadcast(function, x):
    return function(x(37, 1, 20), x(5, 20))


def each_axis(function, x):
    return [function(x(70, 130), 0), function(x(9, 2500), 1), function(x(20000), 0)]


def rows(function, x):
    return function(x(33, 700), 1)


UNARY = "abs sin tan acos tanh exp expm1 log1p sqrt rsqrt erf sigmoid reciprocal round frac"
ACTIVATIONS = "relu gelu silu mish elu softplus hardswish leaky_relu logsigmoid"
BINARY = "add mul div pow remainder atan2 hypot maximum logaddexp xlogy lt"

TABLES = (
    Table((torch.float32, torch.bfloat16), on(torch, UNARY, vector)),
    Table((torch.float64,), on(torch, "sin exp log1p sqrt erf", vector)),
    Table((torch.float32, torch.float16), on(functional, ACTIVATIONS, vector)),
    Table((torch.float32, torch.float16), on(torch, BINARY, broadcast)),
    Table(INTEGERS, on(torch, "mul floor_divide bitwise_xor eq", broadcast)),
    # PyTorch compiles these when they are first used.
    Table((torch.float32,), on(torch.special, "i0 digamma", vector)),
    Table((torch.complex64,), on(torch, "add mul", broadcast) | on(torch, "exp", vector)),
    Table(FLOATS, on(torch, "sum mean amax var", each_axis)),
    Table((torch.int32,), on(torch, "sum argmin all cumsum", each_axis)),
    Table((torch.float32, torch.bfloat16), on(torch, "softmax log_softmax logsumexp", each_axis)),
    Table(
        (torch.float32, torch.float16),
        on(torch, "prod max nansum std_mean cumsum cumprod logcumsumexp count_nonzero", rows)
        | {
            "norm": lambda x: torch.linalg.vector_norm(x(40, 300), 3, 1),
            "where": lambda x: torch.where(x(50, 60) > 0, x(50, 60), x(60)),
            "clamp": lambda x: x(999).clamp(-0.5, 0.5),
            "lerp": lambda x: torch.lerp(x(999), x(999), x(999)),
            "addcmul": lambda x: torch.addcmul(x(999), x(999), x(999)),
            "convert": lambda x: [x(999).to(kind) for kind in (*HALVES, torch.float8_e4m3fn)],
            "foreach": lambda x: torch._foreach_norm([x(70000), x(5), x(30, 30)]),
            "dropout": lambda x: functional.dropout(x(5000), 0.3),
            "normal": lambda x: torch.randn_like(x(5000)),
            "uniform": lambda x: torch.rand_like(x(5000)),
            "bernoulli": lambda x: x(5000).detach().sigmoid().bernoulli(),
            "poisson": lambda x: torch.poisson(x(5000).detach().abs() * 20),
            "multinomial": lambda x: torch.multinomial(x(20, 300).abs(), 7, True),
        },
    ),
    Table(
        (torch.int64,),
        {
            "randperm": lambda x: torch.randperm(9000, device=DEVICE),
            "randint": lambda x: torch.randint(1000, (9000,), device=DEVICE),
            "arange": lambda x: torch.arange(9000, device=DEVICE),
        },
    ),
)

if __name__ == "__main__":
    run(*TABLES)
