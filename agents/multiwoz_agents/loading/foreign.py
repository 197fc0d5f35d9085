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

from multiwoz_agents.loading.checkpoints import strip_prefix
from multiwoz_agents.loading.network_agent import NetworkAgent, Tensors
from multiwoz_agents.loading.slot_agent import network_agent
from multiwoz_gym import World
from multiwoz_gym.worlds.outlines import SPACE_ATTRIBUTE, read_outline

MAX_UNPACKED_BYTES = 1 << 30
# Any other class, a subclass included, may compute something else from the same tensors.
_KNOWN_POLICIES = (
    "stable_baselines3.common.policies.ActorCriticPolicy",
    "sb3_contrib.common.maskable.policies.MaskableActorCriticPolicy",
    "multiwoz_agents.learning.policy.DialoguePolicy",
    "multiwoz_agents.learning.slot_policy.SlotPolicy",
)
_MEND = (
    "if you trust the file, open it with Stable-Baselines3 in a function of your own, and give "
    "that as module:factory"
)
_UNWRAP = f"train without that wrapper (or with norm_obs=False), or, {_MEND}"


def read_convlab_policy(path: Path) -> NetworkAgent:
    """Read the state of ConvLab's `MultiDiscretePolicy`, as its MLE, PG, PPO and GDPL save it."""
    if zipfile.is_zipfile(path):
        _check_unpacked_size(path)
    with path.open("rb") as file:
        return NetworkAgent(_as_actor(_linear_layers(strip_prefix("net.", _read_tensors(file)))))


def read_sb3_zip(path: Path) -> NetworkAgent:
    """Read the policy of a saved PPOBC, or the `MlpPolicy` of PPO, A2C or MaskablePPO.

    A ValueError says why a model can't be rebuilt from its tensors alone.
    """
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
    _check_policy_class(data)
    outline = read_outline(data["action_space"].get(SPACE_ATTRIBUTE))
    _check_spaces(data)
    _check_last_observation(data, outline)
    options = data.get("policy_kwargs", {})
    if "features_extractor_class" in options:
        raise ValueError(f"it has its own features extractor; {_MEND}")
    if actor := strip_prefix("actor.", tensors):
        temperature = options.get("temperature", 1.0)
        return network_agent(actor, _activation(options, "ReLU"), temperature, outline)
    stock_parts = "mlp_extractor.policy_net.", "mlp_extractor.value_net.", "action_", "value_"
    if not all(name.startswith(stock_parts) for name in tensors):
        raise ValueError(f"its policy is no plain MlpPolicy; {_MEND}")
    weight, bias = tensors["action_net.weight"], tensors["action_net.bias"]
    # MaskablePPO has an "off" and an "on" logit an act.
    if len(bias) == 2 * len(outline.system_acts):
        weight, bias = weight[1::2] - weight[::2], bias[1::2] - bias[::2]
    hidden = _linear_layers(strip_prefix("mlp_extractor.policy_net.", tensors))
    layers = _as_actor([*hidden, (weight, bias)])
    return NetworkAgent(layers, _activation(options, "Tanh"), outline=outline)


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


def _check_policy_class(data: dict[str, Any]) -> None:
    # An importable class is pickled as its module and its name, and any other with its code.
    names = [value for value in _constants(data["policy_class"]) if isinstance(value, str)]
    if ".".join(names) not in _KNOWN_POLICIES:
        raise ValueError(f"its policy is a class of its own, whose code is in a pickle; {_MEND}")


def _check_spaces(data: dict[str, Any]) -> None:
    """A wrapper that changes the observations or the actions is expected to change their space."""
    seen, chosen = data["observation_space"], data["action_space"]
    bounds = set(_numbers(seen.get("low", 0))), set(_numbers(seen.get("high", 1)))
    if len(seen["_shape"] or ()) != 1 or bounds != ({0}, {1}):
        raise ValueError(f"it was trained on normalised or reshaped observations; {_UNWRAP}")
    if "MultiBinary" not in chosen[":type:"] and set(_numbers(chosen.get("nvec", ""))) != {2}:
        raise ValueError(f"it was trained under a wrapper that changes the actions; {_MEND}")


def _check_last_observation(data: dict[str, Any], outline: World) -> None:
    """`VecNormalize` and many other wrappers leave the space alone, but show in what was seen."""
    if data.get("_last_obs") is None:
        return
    seen = _array(data["_last_obs"]).reshape(-1, *data["observation_space"]["_shape"])
    # An entry is 0, or else a confidence above a half.
    if not ((seen == 0) | ((seen > 0.5) & (seen <= 1))).all():
        raise ValueError(f"it was trained on normalised or scaled observations; {_UNWRAP}")
    if seen[_array(data["_last_episode_starts"]).astype(bool), : -len(outline.features)].any():
        raise ValueError(f"its observations were not stacked as VecFrameStack does it; {_MEND}")


def _constants(entry: dict[str, Any]) -> list[Any]:
    """Return the strings, bytes and numbers in an entry's pickle, without running it."""
    return [value for _, value, _ in pickletools.genops(base64.b64decode(entry[":serialized:"]))]


def _array(entry: dict[str, Any]) -> np.ndarray:
    constants = _constants(entry)
    kind = next(
        each for each in constants if isinstance(each, str) and re.fullmatch(r"[biuf]\d", each)
    )
    return np.frombuffer(
        [each for each in constants if isinstance(each, bytes | bytearray)][-1], kind
    )


def _numbers(printed_array: object) -> list[float]:
    return [float(word) for word in re.findall(r"-?(?:inf|\d+\.?\d*)", str(printed_array))]
