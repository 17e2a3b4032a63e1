"""PyTorch's layers: products, convolutions, pooling, norms, attention, recurrence and losses."""

import torch
from operators import DEVICE, FLOATS, HALVES, Table, run
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel


def image(x):
    return x(4, 16, 20, 20)


def channels_last(tensor):
    return tensor.contiguous(memory_format=torch.channels_last)


def attention(backend: SDPBackend, x):
    """With one block of keys, so that no two blocks add to a gradient."""
    with sdpa_kernel(backend):
        query, key, value = (x(2, 4, 64, 64) for _ in range(3))
        return functional.scaled_dot_product_attention(query, key, value, is_causal=True)


def recurrence(kind: type[nn.RNNBase], x):
    return kind(32, 48).to(DEVICE, x.kind)(x(6, 5, 32))[0]


def step(optimiser: type[torch.optim.Optimizer], x, **options):
    weights = [x(300, 40), x(77)]
    for weight in weights:
        weight.grad = x(*weight.shape).detach()
    optimiser(weights, **options).step()
    return [weight.detach() for weight in weights]


PRODUCTS = {
    "mm": lambda x: x(256, 192) @ x(192, 320),
    "mm_unaligned": lambda x: x(67, 45) @ x(45, 91),
    "mm_deep": lambda x: x(32, 4096) @ x(4096, 32),
    "bmm": lambda x: x(6, 64, 48) @ x(6, 48, 80),
    "mv": lambda x: x(300, 200) @ x(200),
    "dot": lambda x: x(5000) @ x(5000),
    "linear": lambda x: functional.linear(x(128, 96), x(160, 96), x(160)),
}

CONVOLUTIONS = {
    "conv1d": lambda x: functional.conv1d(x(4, 16, 90), x(24, 16, 5)),
    "conv2d": lambda x: functional.conv2d(image(x), x(32, 16, 3, 3), x(32), padding=1),
    "conv2d_nhwc": lambda x: functional.conv2d(channels_last(image(x)), x(32, 16, 3, 3), stride=2),
    "conv3d": lambda x: functional.conv3d(x(2, 8, 6, 9, 9), x(8, 8, 3, 3, 3)),
    "depthwise": lambda x: functional.conv2d(image(x), x(16, 1, 3, 3), groups=16),
    "transposed": lambda x: functional.conv_transpose2d(image(x), x(16, 8, 4, 4), stride=2),
}

LAYERS = {
    "max_pool": lambda x: functional.max_pool2d(image(x), 3, 2),
    "max_pool_nhwc": lambda x: functional.max_pool2d(channels_last(image(x)), 2),
    "avg_pool": lambda x: functional.avg_pool2d(image(x), 3, 2),
    "nearest": lambda x: functional.interpolate(image(x), scale_factor=2),
    "im2col": lambda x: functional.unfold(image(x), 3),
    "batch_norm": lambda x: functional.batch_norm(image(x), None, None, x(16), x(16), True),
    "batch_norm_rows": lambda x: functional.batch_norm(x(200, 48), None, None, training=True),
    "layer_norm": lambda x: functional.layer_norm(x(70, 256), (256,), x(256), x(256)),
    "layer_norm_odd": lambda x: functional.layer_norm(x(70, 99), (99,), x(99), x(99)),
    "rms_norm": lambda x: functional.rms_norm(x(70, 256), (256,), x(256)),
    "group_norm": lambda x: functional.group_norm(image(x), 4, x(16), x(16)),
    "glu": lambda x: functional.glu(x(70, 256)),
    "prelu": lambda x: functional.prelu(image(x), x(16)),
    "cross_entropy": lambda x: functional.cross_entropy(x(70, 1000), x.indices(1000, 70)),
    "binary_entropy": lambda x: functional.binary_cross_entropy(x(900).sigmoid(), x(900).sigmoid()),
    "smooth_l1": lambda x: functional.smooth_l1_loss(x(900), x(900)),
    "multi_margin": lambda x: functional.multi_margin_loss(x(70, 30), x.indices(30, 70)),
    "efficient_attention": lambda x: attention(SDPBackend.EFFICIENT_ATTENTION, x),
    "fused_adam": lambda x: step(torch.optim.AdamW, x, fused=True),
    "foreach_sgd": lambda x: step(torch.optim.SGD, x, momentum=0.9, foreach=True),
}

SUMMED_BY_ATOMICS = {
    "bilinear": lambda x: functional.interpolate(image(x), (31, 27), mode="bilinear"),
    "bicubic": lambda x: functional.interpolate(image(x), (31, 27), mode="bicubic"),
    "antialias": lambda x: functional.interpolate(image(x), 7, mode="bilinear", antialias=True),
    "grid_sample": lambda x: functional.grid_sample(image(x), x(4, 9, 9, 2), align_corners=False),
    "adaptive_avg_pool": lambda x: functional.adaptive_avg_pool2d(image(x), 7),
    "adaptive_max_pool": lambda x: functional.adaptive_max_pool2d(image(x), 7),
    "max_pool3d": lambda x: functional.max_pool3d(x(2, 4, 9, 9, 9), 3, 2),
    "avg_pool3d": lambda x: functional.avg_pool3d(x(2, 4, 9, 9, 9), 3, 2),
    "ctc_loss": lambda x: functional.ctc_loss(
        x(30, 4, 20).log_softmax(2), x.indices(19, 4, 8) + 1, [30] * 4, [8] * 4
    ),
}

TABLES = (
    Table((*FLOATS, torch.complex64), PRODUCTS),
    Table((torch.float32, torch.float16), CONVOLUTIONS),
    Table((torch.float32, torch.bfloat16), LAYERS),
    Table(HALVES, {"flash_attention": lambda x: attention(SDPBackend.FLASH_ATTENTION, x)}),
    Table(
        (torch.float32, torch.float16),
        {"lstm": lambda x: recurrence(nn.LSTM, x), "gru": lambda x: recurrence(nn.GRU, x)},
    ),
    Table((torch.float64,), SUMMED_BY_ATOMICS, rounded=True),
)

if __name__ == "__main__":
    torch.backends.cudnn.deterministic = True
    run(*TABLES)
