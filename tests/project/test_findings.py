"""Every figure of `docs/results.md` is the one that the result files give."""

import json
import re
from pathlib import Path
from statistics import fmean

from multiwoz_gym.evaluation.estimates import difference, over_seeds

ROOT = Path(__file__).parents[2]


def results(row):
    files = [*ROOT.glob(f"results/{row}.json"), *ROOT.glob(f"results/{row}-seed*.json")]
    return [json.loads(file.read_bytes()) for file in files]


def seeds(row, **conditions):
    """Each seed's scores, under the last of its conditions that fits."""
    return [
        [s for s in result["scores"] if conditions.items() <= s["conditions"].items()][-1]
        for result in results(row)
    ]


def written(estimate, scale=100, digits=1):
    return f"{scale * estimate.value:.{digits}f} ± {scale * estimate.margin:.{digits}f}"


def percent(row, metric="strict_success", **conditions):
    return written(over_seeds(seeds(row, **conditions), metric))


def lead(a, b, metric="strict_success", **style):
    return written(difference(seeds(a), seeds(b), metric), **style)


def mean(row, metric, digits=1):
    return f"{fmean(scores[metric] for scores in seeds(row)):.{digits}f}"


def budget(row):
    return f"{round(fmean(result['training']['dialogues'] for result in results(row)), -3):,.0f}"


def on_v0(row):
    return percent(row, "served"), percent(row), mean(row, "turns")


def figures_in_the_order_of_the_page():
    yield from ("1,000", "91.8")  # The paper's.
    yield from (budget("paper/from-cloning"), *on_v0("paper/from-cloning"))
    few = "paper/few-from-cloning"
    yield from (budget(few), percent("v1/few-dialogues", "served"), *on_v0(few))
    for agent in ("default", "mlp", "rules", "nameless"):
        if "training" in results(f"default/{agent}")[0]:
            yield budget(f"default/{agent}")
        yield from (percent(f"v1/{agent}", "served"), *on_v0(f"default/{agent}"))

    for habit in ("many_questions", "late_ride_questions", "early_bookings"):
        yield percent("v1/default", habit).split()[0]
    yield mean("v1/default", "unasked_contacts", digits=2)
    yield from (mean(f"v1/{agent}", "turns") for agent in ("default", "mlp"))
    for agent in ("default", "mlp"):
        yield f"{over_seeds(seeds(f'default/{agent}'), 'human_acts.f1').value:.2f}"

    ten = sorted(scores["strict_success"] for scores in seeds("paper/from-cloning"))
    assert len(ten) == 10
    yield from (f"{100 * ten[0]:.1f}", f"{100 * ten[-1]:.1f}")
    ours = over_seeds(seeds("paper/from-cloning"), "strict_success")
    assert ours.low < 0.918 < ours.high
    yield percent("paper/from-convlab")
    yield from (lead(few, "paper/from-cloning"), mean(few, "acts_per_turn"))
    yield f"{100 * min(scores['served'] for scores in seeds('v1/few-dialogues')):.1f}"

    yield f"{results('baselines/ppo-bc')[0]['recipe']['agent']['steps']:,}"
    for algo in ("bc", "reinforce", "gdpl", "ppo", "ppo-after-bc", "ppo-bc"):
        yield from (percent(f"baselines/{algo}"), percent(f"baselines/{algo}", "served"))
    yield lead("ablation/cross-entropy", "ablation/none", "human_acts.f1", scale=1, digits=2)

    yield from (lead(f"skip/{algo}", f"skip/{algo}-no-skip") for algo in ("bc", "ppo-bc"))
    yield from (percent("held-out/hotel"), percent("held-out/police").split()[0])
    for domain in ("attraction", "hotel", "restaurant", "train"):
        yield percent(f"unseen/{domain}", "served")

    for agent in ("noisy", "default", "confirm"):
        yield percent(f"noise/{agent}", error_rate=0.15)
    for agent in ("noisy-v1", "threshold"):
        yield percent(f"noise-v1/{agent}", "served", error_rate=0.3)
    for user in ("corpus", "both"):
        yield percent(f"users/{user}", "served", user="agenda")

    published = {"bc": "48.4", "reinforce": "44.3", "gdpl": "48.5", "ppo-bc": "76.4"}
    for algo, theirs in published.items():
        yield from (percent(f"words/{algo}", "success"), theirs)
    published = {
        "ubar": "74.3",
        "crr": "72.6",
        "decision-transformer": "75.3",
        "gpt-critic": "77.7",
    }
    for method, theirs in published.items():
        for data in ("human", "simulated"):
            yield percent(f"end-to-end/{data}-{method}", "success", user="agenda")
        yield theirs


def test_the_findings_match_the_result_files():
    page = (ROOT / "docs/results.md").read_text("utf-8")
    figures = re.findall(r"\d+(?:[.,]\d+)+(?: ± \d+\.\d+)?", page)
    assert figures == list(figures_in_the_order_of_the_page())
