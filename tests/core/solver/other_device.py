"""A stand-in for a GPU. Its tensors compute on the CPU, but like a GPU's they mix with no others."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

DEVICE = torch.device("cuda")


class _Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl
    device, is_cpu = DEVICE, False


def _is_device(value):
    return isinstance(value, torch.device) and value == DEVICE


def _as(kind, result):
    def converted(value):
        return value.as_subclass(kind) if type(value) in {torch.Tensor, _Remote} - {kind} else value

    return tree_map(converted, result)


class OtherDevice(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.remote_calls = 0

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        name, given = function.__name__, (arguments, keywords or {})
        values = tree_leaves(given)
        if not any(isinstance(value, _Remote) or _is_device(value) for value in values):
            return function(*arguments, **given[1])
        self.remote_calls += 1
        assert name not in ("numpy", "__array__"), "NumPy cannot reach the device's memory"
        local = [value for value in values if type(value) is torch.Tensor and value.dim()]
        assert not local or name in ("to", "copy_", "__setitem__"), f"{name} mixes two devices"
        if name == "cpu":
            return _as(torch.Tensor, arguments[0].clone())
        arguments, keywords = tree_map(lambda value: "cpu" if _is_device(value) else value, given)
        result = function(*arguments, **keywords)
        assert getattr(result, "dtype", None) not in (torch.float64, torch.complex128), (
            "Apple's has no doubles"
        )
        return _as(_Remote, result)
