import json
import os
import pickle
import subprocess
import sys
import zipfile

import gymnasium as gym
import numpy as np
import pytest

from multiwoz_agents import load
from multiwoz_agents.scripted import RulesAgent
from multiwoz_gym import InputError, evaluate
from multiwoz_gym.domain.spaces import to_action_masks

torch = pytest.importorskip("torch")
sb3 = pytest.importorskip("stable_baselines3")
sb3_contrib = pytest.importorskip("sb3_contrib")
safetensors_numpy = pytest.importorskip("safetensors.numpy")

from safetensors import safe_open  # noqa: E402
from stable_baselines3.common.policies import ActorCriticPolicy  # noqa: E402
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize  # noqa: E402

from multiwoz_agents import PPOBC  # noqa: E402
from multiwoz_agents.loading.checkpoints import Checkpoint, write_checkpoint  # noqa: E402


class MakesAFolder:
    """Unpickling it leaves a trace that a test can look for."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def make_env():
    return gym.make("MultiWOZ-v0", engine="compiled")


def convlab_network(features=361):
    torch.manual_seed(0)
    linear, relu = torch.nn.Linear, torch.nn.ReLU
    layers = linear(features, 100), relu(), linear(100, 100), relu(), linear(100, 208)
    return torch.nn.ModuleDict({"net": torch.nn.Sequential(*layers)})


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats à lire")
    model = PPOBC("MlpPolicy", make_env(), n_steps=8, seed=0)
    model.save(folder / "model.zip")
    write_checkpoint(folder / "agent.safetensors", Checkpoint(model.policy.as_agent(), {}, {}))
    torch.save(convlab_network().state_dict(), folder / "mle.pol.mdl")
    return folder


def test_names_and_factories():
    assert isinstance(load(" Rules "), RulesAgent)
    assert isinstance(load("multiwoz_agents.scripted:RulesAgent"), RulesAgent)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("rulez", "Did you mean rules"),
        ("gone/last.safetensors", "no agent, file or folder"),
        ("no_such_module:agent", "PYTHONPATH"),
        ("builtins:dict", "returns an agent"),
        ("", "no agent, file or folder"),
    ],
)
def test_unknown_sources_say_what_to_give(source, message):
    with pytest.raises(InputError, match=message):
        load(source)


def test_a_folder_without_a_checkpoint_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"holds no last\.safetensors"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (sb3.PPO, {}),
        (sb3.PPO, {"net_arch": []}),
        (sb3.A2C, {"net_arch": {"pi": [8, 9, 10], "vf": [4]}, "activation_fn": torch.nn.ELU}),
        (sb3_contrib.MaskablePPO, {"activation_fn": torch.nn.ReLU}),
        (PPOBC, {"activation_fn": torch.nn.LeakyReLU}),
        (PPOBC, {}),
    ],
)
def test_an_sb3_zip_plays_as_its_model(tmp_path, observations, kind, options):
    model = kind("MlpPolicy", make_env(), n_steps=64, policy_kwargs=options, seed=0)
    with torch.no_grad():
        for parameter in model.policy.parameters():
            parameter.normal_()
    model.save(tmp_path / "model.zip")
    expected, _ = model.predict(observations[:40], deterministic=True)
    np.testing.assert_array_equal(
        load(tmp_path / "model.zip").predict(observations[:40])[0], expected
    )


@pytest.mark.parametrize("norm_obs", [False, True])
def test_only_normalised_observations_are_refused(tmp_path, norm_obs):
    env = VecNormalize(DummyVecEnv([make_env]), norm_obs=norm_obs)
    sb3.A2C("MlpPolicy", env, seed=0).learn(5).save(tmp_path / "model.zip")
    if norm_obs:
        with pytest.raises(InputError, match="norm_obs=False"):
            load(tmp_path / "model.zip")
    else:
        assert load(tmp_path / "model.zip").hidden_layers == (64, 64)


class ReluPolicy(ActorCriticPolicy):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, activation_fn=torch.nn.ReLU, **kwargs)


def test_a_policy_subclass_is_refused_and_not_loaded_as_tanh(tmp_path):
    class Local(ReluPolicy):
        pass

    for policy in (ReluPolicy, Local):
        sb3.A2C(policy, make_env()).save(tmp_path / "model.zip")
        with pytest.raises(InputError, match=r"class of its own.*module:factory"):
            load(tmp_path / "model.zip")


class Halved(gym.ObservationWrapper):
    def observation(self, observation):
        return observation / 2


class OneAct(gym.ActionWrapper):
    action_space = gym.spaces.Discrete(208)

    def action(self, action):
        return np.eye(208, dtype=np.int8)[action]


class Repeated(gym.ObservationWrapper):
    """Two turns wide, and unlike `VecFrameStack` not 0 before the first."""

    observation_space = gym.spaces.Box(0, 1, (722,))

    def observation(self, observation):
        return np.tile(observation, 2)


@pytest.mark.parametrize(
    ("wrapper", "message"),
    [
        (gym.wrappers.NormalizeObservation, "normalised"),
        (Halved, "scaled observations"),
        (OneAct, "changes the actions"),
        (Repeated, "not stacked as VecFrameStack"),
    ],
)
def test_a_wrapper_that_the_zip_shows_is_refused(tmp_path, wrapper, message):
    sb3.A2C("MlpPolicy", wrapper(make_env()), seed=0).learn(0).save(tmp_path / "model.zip")
    with pytest.raises(InputError, match=message):
        load(tmp_path / "model.zip")


@pytest.mark.parametrize("kind", [sb3.A2C, PPOBC])
def test_a_zip_trained_on_stacked_turns_scores_as_its_model(tmp_path, kind):
    envs = VecFrameStack(DummyVecEnv([make_env] * 2), 2)
    model = kind("MlpPolicy", envs, n_steps=4, seed=0).learn(8)
    with torch.no_grad():
        for parameter in model.policy.parameters():
            parameter.normal_()
    model.save(tmp_path / "model.zip")
    ours, theirs = (evaluate(a, 3, engine="compiled") for a in (load(tmp_path / "model"), model))
    np.testing.assert_array_equal(ours.act_counts, theirs.act_counts)


def test_a_file_is_found_without_its_ending_unless_two_fit(files, tmp_path):
    assert load(files / "model").has_skip
    assert load(str(files / "agent")).has_skip
    for name in ("model.zip", "model.safetensors"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match="Name the one"):
        load(tmp_path / "model")


def test_a_factory_is_found_in_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "my_own.py").write_text("from multiwoz_agents.scripted import RulesAgent as make")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    assert isinstance(load("my_own:make"), RulesAgent)


@pytest.mark.parametrize("zipped", [False, True])
def test_a_convlab_policy_says_the_allowed_acts_with_logits_above_0(
    tmp_path, demonstrations, observations, zipped
):
    network = convlab_network()
    torch.save(network.state_dict(), tmp_path / "a.pol.mdl", _use_new_zipfile_serialization=zipped)
    masks = to_action_masks(demonstrations.legal)
    actions, _ = load(tmp_path / "a.pol.mdl").predict(observations, action_masks=masks)
    expected = (network["net"](torch.tensor(observations)) > 0).numpy() & demonstrations.legal
    np.testing.assert_array_equal(actions, expected)


def test_convlabs_mle_policy_scores_as_in_convlab(shared):
    report = evaluate(load(shared / "reference/supervised.pol.mdl"), 2000, engine="compiled")
    assert report.summary["strict_success"] == pytest.approx(0.876, abs=0.025)


@pytest.mark.parametrize("name", ["agent.safetensors", "model.zip", "mle.pol.mdl"])
@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.999])
def test_a_cut_off_file_is_an_error(files, tmp_path, name, kept):
    content = (files / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(kept * len(content))])
    with pytest.raises(InputError, match="Can't load"):
        load(tmp_path / name)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(acts_hash="0"), "other acts"),
        (lambda header, _: header.update(format_version=2), "upgrade"),
        (lambda header, _: header.pop("architecture"), "missing or malformed"),
        (lambda _, tensors: tensors.pop("actor.layers.2.bias"), "features to 128 acts"),
        (lambda _, tensors: [tensors.pop(f"actor.skip.{n}") for n in ("ties", "weights")], "match"),
        (lambda _, tensors: tensors["actor.layers.0.bias"].fill(np.nan), "not finite"),
    ],
)
def test_a_mismatched_checkpoint_is_an_error(files, tmp_path, change, message):
    with safe_open(files / "agent.safetensors", "numpy") as file:
        header = json.loads(file.metadata()["multiwoz_gym"])
    tensors = safetensors_numpy.load_file(files / "agent.safetensors")
    change(header, tensors)
    safetensors_numpy.save_file(tensors, tmp_path / "x", {"multiwoz_gym": json.dumps(header)})
    with pytest.raises(InputError, match=message):
        load(tmp_path / "x")


def test_a_policy_for_another_vectoriser_is_an_error(tmp_path):
    torch.save(convlab_network(features=340).state_dict(), tmp_path / "old.pol.mdl")
    with pytest.raises(InputError, match="maps 340 features"):
        load(tmp_path / "old.pol.mdl")


def test_no_pickle_in_a_file_is_ever_run(files, tmp_path):
    import base64

    trace = tmp_path / "trace"
    torch.save({"net.0.weight": MakesAFolder(trace)}, tmp_path / "object.pol.mdl")
    with pytest.raises(InputError, match="other than tensors"):
        load(tmp_path / "object.pol.mdl")

    with zipfile.ZipFile(files / "model.zip") as source:
        data, weights = json.loads(source.read("data")), source.read("policy.pth")
    data["policy_kwargs"][":serialized:"] = base64.b64encode(
        pickle.dumps(MakesAFolder(trace))
    ).decode()
    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.writestr("data", json.dumps(data))
        archive.writestr("policy.pth", weights)
    assert load(tmp_path / "model.zip").has_skip
    assert not trace.exists()


def test_an_archive_past_the_limit_is_refused(files, monkeypatch):
    monkeypatch.setattr("multiwoz_agents.loading.foreign.MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to more than"):
        load(files / "model.zip")


def test_a_wrong_observation_is_named(files):
    with pytest.raises(InputError, match="361 features"):
        load(files / "agent.safetensors").predict(np.zeros(5))


def test_playing_a_checkpoint_imports_no_torch(files):
    code = "import sys, multiwoz_agents as a; a.load(sys.argv[1]); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, files / "agent.safetensors"], check=True)
