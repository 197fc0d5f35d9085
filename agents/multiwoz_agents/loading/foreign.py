"""Policies saved by ConvLab and Stable-Baselines3, read as tensors and JSON with no code run."""

import base64
import io
import json
import pickle
import pickletools
import re
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
import torch

from multiwoz_agents.loading.checkpoints import under
from multiwoz_agents.loading.network_agent import NetworkAgent, Tensors
from multiwoz_gym import SYSTEM_ACTS

MAX_UNPACKED_BYTES = 1 << 30


def read_convlab_policy(path: Path) -> NetworkAgent:
    """Read the state of ConvLab's `MultiDiscretePolicy`, as its MLE, PG, PPO and GDPL save it."""
    if zipfile.is_zipfile(path):
        _check_unpacked_size(path)
    with path.open("rb") as file:
        return NetworkAgent(_as_actor(_linear_layers(under("net.", _read_tensors(file)))))


def read_sb3_zip(path: Path) -> NetworkAgent:
    """Read the policy of a saved PPOBC, or the `MlpPolicy` of PPO, A2C or MaskablePPO."""
    try:
        _check_unpacked_size(path)
        with zipfile.ZipFile(path) as archive:
            if not {"data", "policy.pth"} <= set(archive.namelist()):
                raise ValueError("it is an archive, but not a saved Stable-Baselines3 model")
            data = json.loads(archive.read("data"))
            weights = io.BytesIO(archive.read("policy.pth"))
        _check_unpacked_size(weights)
    except zipfile.BadZipFile as error:
        raise ValueError(f"the archive is cut off or damaged ({error})") from None
    weights.seek(0)
    tensors = _read_tensors(weights)
    if _saw_normalised_observations(data):
        raise ValueError(
            "it was trained on normalised observations, whose statistics are kept in a pickle; "
            "train with norm_obs=False, or open it with Stable-Baselines3 if you trust it"
        )
    options = data.get("policy_kwargs", {})
    if "features_extractor_class" in options:
        raise ValueError("it has its own features extractor; open it with Stable-Baselines3")
    if actor := under("actor.", tensors):
        return NetworkAgent(actor, _activation(options, "ReLU"), options.get("temperature", 1.0))
    stock_parts = "mlp_extractor.policy_net.", "mlp_extractor.value_net.", "action_", "value_"
    if not all(name.startswith(stock_parts) for name in tensors):
        raise ValueError("its policy is no plain MlpPolicy; open it with Stable-Baselines3")
    weight, bias = tensors["action_net.weight"], tensors["action_net.bias"]
    if len(bias) == 2 * len(SYSTEM_ACTS):  # MaskablePPO has an "off" and an "on" logit an act.
        weight, bias = weight[1::2] - weight[::2], bias[1::2] - bias[::2]
    hidden = _linear_layers(under("mlp_extractor.policy_net.", tensors))
    return NetworkAgent(_as_actor([*hidden, (weight, bias)]), _activation(options, "Tanh"))


def _check_unpacked_size(source: Path | IO[bytes]) -> None:
    with zipfile.ZipFile(source) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB")


def _read_tensors(file: IO[bytes]) -> Tensors:
    try:
        state = torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise ValueError("it holds something other than tensors, which is never loaded") from None
    except Exception as error:  # A damaged file fails in torch with almost any kind of error.
        raise ValueError(f"its tensors are cut off or damaged ({error!r})") from None
    if not isinstance(state, dict) or not all(map(torch.is_tensor, state.values())):
        raise ValueError("it is not a table of named tensors")
    return {str(name): tensor.detach().numpy() for name, tensor in state.items()}


def _linear_layers(sequential: Tensors) -> list[tuple[np.ndarray, np.ndarray]]:
    """Take the layers of an `nn.Sequential` in which Linear and an activation alternate."""
    return [
        (sequential[f"{index}.weight"], sequential[f"{index}.bias"])
        for index in range(0, len(sequential), 2)
    ]


def _as_actor(layers: list[tuple[np.ndarray, np.ndarray]]) -> Tensors:
    return {
        f"layers.{index}.{name}": tensor
        for index, layer in enumerate(layers)
        for name, tensor in zip(("weight", "bias"), layer, strict=True)
    }


def _activation(policy_kwargs: dict[str, Any], default: str) -> str:
    # Beside each pickle SB3 writes its text, such as "<class 'torch.nn.modules.activation.ReLU'>".
    written = policy_kwargs.get("activation_fn", default)
    match = re.fullmatch(r"<class 'torch\.nn\.modules\.activation\.(\w+)'>", written)
    return match[1] if match else written


def _saw_normalised_observations(data: dict[str, Any]) -> bool:
    """Tell from the model's last observation, whose bytes are read without running its pickle."""
    if data.get("_last_original_obs") is None:  # Only set under VecNormalize.
        return False
    opcodes = pickletools.genops(base64.b64decode(data["_last_obs"][":serialized:"]))
    values = max(
        (value for _, value, _ in opcodes if isinstance(value, bytes | bytearray)), key=len
    )
    return not np.isin(np.frombuffer(values, np.float32), (0, 1)).all()
