import numpy as np
import pytest

from multiwoz_agents.demonstrations import corpus_vectors
from multiwoz_agents.episodes import play_episodes
from multiwoz_agents.scripted import RulesAgent


@pytest.fixture
def minari(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    return pytest.importorskip("minari")


def test_minari_loads_an_agents_dialogues_and_their_environment(minari, cli):
    options = ("--agent", "rules", "--dialogues", 5, "--error-rate", 0.1)
    cli("export", "minari", "multiwoz/rules-v0", *options)
    dataset = minari.load_dataset("multiwoz/rules-v0")
    for loaded, played in zip(dataset, play_episodes(RulesAgent(), 5, error_rate=0.1), strict=True):
        assert np.array_equal(loaded.observations, played.observations)
        assert np.array_equal(loaded.actions, played.actions)
        assert np.array_equal(loaded.rewards, played.rewards)
        assert np.array_equal(loaded.infos["legal_acts"], played.legal)
        assert np.flatnonzero(loaded.terminations).tolist() == [len(played.actions) - 1]
    env = dataset.recover_environment()
    assert env.spec.kwargs["error_rate"] == 0.1
    assert env.reset(seed=0)[0] in dataset.observation_space
    with pytest.raises(SystemExit, match="already exists"):
        cli("export", "minari", "multiwoz/rules-v0", *options)


@pytest.mark.parametrize("env", ["MultiWOZ-v1", "MultiWOZNoisy-v1"])
def test_an_export_of_v1_keeps_its_confidences_and_its_environment(minari, cli, env):
    cli("export", "minari", "multiwoz/v1-v0", "--agent", "serving", "--dialogues", 5, "--env", env)
    dataset = minari.load_dataset("multiwoz/v1-v0")
    heard = np.concatenate([episode.observations for episode in dataset])
    assert ((heard > 0) & (heard < 1)).any() == ("Noisy" in env)
    assert dataset.recover_environment().spec.id == env


def test_minari_loads_a_corpus(minari, cli, corpus_file):
    cli("export", "minari", "multiwoz/human-v0", "--demos", corpus_file, "--split", "test")
    dataset = minari.load_dataset("multiwoz/human-v0")
    actions = np.concatenate([episode.actions for episode in dataset])
    assert dataset.total_episodes == 5
    assert np.array_equal(actions, corpus_vectors(corpus_file)["test"].actions)


def test_a_malformed_minari_id_leaves_nothing_behind(minari, cli, tmp_path):
    with pytest.raises(SystemExit, match="no Minari id"):
        cli("export", "minari", "my data", "--agent", "rules")
    assert not (tmp_path / "minari").exists()


def test_imitation_loads_the_trajectories(cli, corpus_file, tmp_path):
    serialize = pytest.importorskip("imitation.data.serialize")
    from imitation.data.rollout import flatten_trajectories

    cli("export", "imitation", tmp_path / "human", "--demos", corpus_file)
    transitions = flatten_trajectories(serialize.load(tmp_path / "human"))
    expected = corpus_vectors(corpus_file)["train"]
    assert np.array_equal(transitions.obs, expected.observations)
    assert np.array_equal(transitions.acts, expected.actions)
    assert np.array_equal([info["legal_acts"] for info in transitions.infos], expected.legal)
    assert transitions.dones.sum() == 20
    with pytest.raises(SystemExit, match="already exists"):
        cli("export", "imitation", tmp_path / "human", "--agent", "rules")


def test_stock_bc_and_gail_train_on_an_export(cli, tmp_path):
    serialize = pytest.importorskip("imitation.data.serialize")
    from imitation.algorithms.adversarial.gail import GAIL
    from imitation.algorithms.bc import BC
    from imitation.rewards.reward_nets import BasicRewardNet
    from imitation.util.logger import configure
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    cli("export", "imitation", tmp_path / "rules", "--agent", "rules", "--dialogues", 20)
    trajectories = serialize.load(tmp_path / "rules")
    envs = make_vec_env("MultiWOZ-v0", 2, seed=0, env_kwargs={"engine": "compiled"})
    spaces = {"observation_space": envs.observation_space, "action_space": envs.action_space}
    shared = {"demonstrations": trajectories, "custom_logger": configure(tmp_path / "log", [])}

    cloning = BC(**spaces, **shared, rng=np.random.default_rng(0), batch_size=16)
    first = trajectories[0]

    def wrong_acts():
        return (cloning.policy.predict(first.obs[:-1], deterministic=True)[0] != first.acts).mean()

    before = wrong_acts()
    cloning.train(n_batches=30, progress_bar=False)
    assert wrong_acts() < 0.05 < before

    generator = PPO("MlpPolicy", envs, n_steps=8, batch_size=16, n_epochs=1, device="cpu")
    GAIL(
        **shared,
        demo_batch_size=16,
        venv=envs,
        gen_algo=generator,
        reward_net=BasicRewardNet(**spaces),
        allow_variable_horizon=True,
    ).train(16)
    assert generator.num_timesteps == 16


def test_a_run_is_exported_where_it_trained_on_given_goals(cli, small_run, tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    (goals := tmp_path / "goals.json").write_text('[{"police": {"info": {}, "reqt": ["phone"]}}]')
    cli("export", "minari", "ours/run-v0", "--agent", small_run, "--goals", goals, "--dialogues", 2)
    env = minari.load_dataset("ours/run-v0").recover_environment()
    assert env.spec.id == "MultiWOZ-v1"
    assert env.reset(seed=0)[1]["goal"]["domain_ordering"] == ["police"]
    with pytest.raises(SystemExit, match="can't store a user"):
        cli(
            "export", "minari", "ours/b-v0", "--agent", "rules", "--user", "multiwoz_gym:AgendaUser"
        )
