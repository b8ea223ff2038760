"""Writes image_reference.json for image_test.py. It needs PyTorch, and tests/support on the path.

Each case is a layer "y" under a squared error, in double precision.
"""

import json
from pathlib import Path

import torch
from torch.nn import functional as F

from program import data, layer

ROWS = 2
cases = {}


def draw(*shape, low=-1):
    """Short numbers, all different, so that no max is tied."""
    count = torch.Size(shape).numel()
    return (torch.randperm(200)[:count].double() / 100 + low).reshape(shape).requires_grad_()


def flat(tensors):
    return {name: [round(v, 6) for v in t.flatten().tolist()] for name, t in tensors.items()}


def add_case(name, model, inputs, parameters, y):
    target = draw(*y.shape).detach()
    ((y - target) ** 2).sum().backward()
    for source, x in inputs.items():
        plane = {"height": x.shape[2], "width": x.shape[3]} if x.dim() == 4 else {}
        model = layer(source, "data", size=x[0].numel(), **plane) + model
    variables = inputs | parameters
    cases[name] = {
        "model": model + data("target") + layer("cost", "square_error", "y", "target"),
        "inputs": flat(inputs | {"target": target}),
        "parameters": flat(parameters),
        "output": flat({"y": y})["y"],
        "gradients": flat({key: t.grad for key, t in variables.items() if t.requires_grad}),
    }


def convolution(name, channels, filters, size, groups=1, **settings):
    x, w, b = draw(ROWS, channels, 4, 5), draw(filters, channels // groups, *size), draw(filters)
    options = {key: f"{y}x{x}" for key, (y, x) in (settings | {"filter_size": size}).items()}
    model = layer("y", "exconv", "x", num_filters=filters, options=options | {"groups": groups})
    y = F.conv2d(x, w, b, groups=groups, **settings)
    add_case(name, model, {"x": x}, {"_y.w0": w, "_y.wbias": b}, y)


def legacy_convolution():
    a, b, u, v = draw(ROWS, 2, 4, 4), draw(ROWS, 9), draw(2, 2, 3, 3), draw(2, 1, 2, 2)
    bias = draw(2, 2, 2)
    model = """layers { name: "y" type: "exconv" num_filters: 2 active_type: "tanh"
      inputs { input_layer_name: "a" input_parameter_name: "u"
               conv_conf { filter_size: 3 channels: 2 stride: 2 caffe_mode: false } }
      inputs { input_layer_name: "b" input_parameter_name: "v"
               conv_conf { filter_size: 2 channels: 1 stride: 1 img_size: 3 } }
      bias_parameter_name: "bias" }
    """
    y = F.conv2d(F.pad(a, (0, 1, 0, 1)), u, stride=2) + F.conv2d(b.view(ROWS, 1, 3, 3), v) + bias
    name = "two inputs, rounding up and a bias for each value"
    add_case(name, model, {"a": a, "b": b}, {"u": u, "v": v, "bias": bias}, y.tanh())


def pooling(name, shape, function, **options):
    x = draw(ROWS, 2, *shape)
    add_case(name, layer("y", "pool", "x", options=options), {"x": x}, {}, function(x))


def batch_norm(name, shape, from_batch):
    x, channels = draw(*shape), shape[1]
    gain, shift = draw(channels), draw(channels)
    mean, variance = draw(channels).detach(), draw(channels, low=0.1).detach()
    y = F.batch_norm(x, mean.clone(), variance.clone(), gain, shift, from_batch, eps=0.01)
    model = layer("y", "batch_norm", "x", epsilon=0.01, use_global_stats=not from_batch)
    parameters = {"_y.w0": gain, "_y.w1": mean, "_y.w2": variance, "_y.wbias": shift}
    add_case(name, model, {"x": x}, parameters, y)


def main():
    torch.manual_seed(1)
    convolution("one channel", 1, 2, (3, 3), padding=(1, 1))
    convolution("strides", 2, 3, (2, 3), stride=(2, 3), padding=(0, 2))
    convolution("groups and dilation", 4, 2, (2, 2), groups=2, dilation=(2, 3))
    legacy_convolution()

    window = {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True}
    options = {"pool_size": 3, "stride": 2, "padding": 1}
    mean = options | {"pool_type": "avg"}
    pooling("max of 2 x 2", (2, 6), lambda x: F.max_pool2d(x, 2))
    pooling("max, rounding up", (3, 5), lambda x: F.max_pool2d(x, 2, ceil_mode=True))
    pooling("overlapping max", (4, 3), lambda x: F.max_pool2d(x, **window), **options)
    pooling(
        "mean of pixels",
        (4, 3),
        lambda x: F.avg_pool2d(x, **window, count_include_pad=False),
        **mean,
    )
    pooling(
        "mean of windows",
        (4, 3),
        lambda x: F.avg_pool2d(x, **window, divisor_override=9),
        **mean,
        exclude_mode="false",
    )
    pooling("mean of all", (2, 3), lambda x: x.mean((2, 3)), pool_type="avg", pool_size="all")

    batch_norm("moving statistics", (ROWS, 3, 2, 2), from_batch=False)
    batch_norm("batch statistics of images", (ROWS, 3, 2, 2), from_batch=True)
    batch_norm("batch statistics of rows", (4, 3), from_batch=True)

    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(case)}" for name, case in cases.items())
    Path(__file__).with_suffix(".json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
