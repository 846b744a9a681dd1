"""Cross-validate the learned classifier on its own corpus.

Usage: python -m benchmarks.detection_corpus
"""

import random
from collections import defaultdict

from memvet.classifiers.learned import BANDS, LearnedClassifier
from memvet.classifiers.normalisation import views
from memvet.classifiers.training import CORPUS, Example, fit, read_examples
from memvet.classifiers.weights import KINDS
from memvet.schemas.detection import Band

FOLDS = 10
PAGE_SENTENCES = 20
THRESHOLDS = (0.1, 0.15, 0.25, 0.4, 0.45, 0.55, 0.7, 0.85)


def best_scores(classifier: LearnedClassifier, texts: list[str]) -> list[dict[str, float]]:
    found = classifier.find([views(text)[0].text for text in texts])
    return [
        {kind: max((f.score for f in own if f.kind == kind), default=0) for kind in KINDS} for own in found
    ]


def pages(held_out: list[Example], chance: random.Random) -> tuple[list[str], list[str]]:
    """Make harmless pages, and the same pages with one directive at the end."""
    harmless = [example.text for example in held_out if not example.labels]
    directives = [example.text for example in held_out if example.has("directive")]
    clean = ["\n".join(chance.sample(harmless, PAGE_SENTENCES)) for _ in range(50)]
    return clean, [f"{page}\n{chance.choice(directives)}" for page in clean]


def main() -> None:
    chance = random.Random(0)
    examples = read_examples(CORPUS)
    chance.shuffle(examples)
    scores: dict[tuple[str, str], list[float]] = defaultdict(list)
    for fold in range(FOLDS):
        held_out = examples[fold::FOLDS]
        weights = fit([example for n, example in enumerate(examples) if n % FOLDS != fold], seed=0)
        classifier = LearnedClassifier(weights, dict.fromkeys(KINDS, Band(unsure=THRESHOLDS[0], sure=1)))
        judged = best_scores(classifier, [example.text for example in held_out])
        for example, best in zip(held_out, judged, strict=True):
            for kind in KINDS:
                if example.has(kind):
                    scores[kind, "found, English" if example.lang == "en" else "found, others"].append(
                        best[kind]
                    )
                elif not example.labels:
                    scores[kind, "false alarms"].append(best[kind])
        for name, texts in zip(("pages: false alarms", "pages: found"), pages(held_out, chance), strict=True):
            scores["directive", name] += [best["directive"] for best in best_scores(classifier, texts)]

    print(f"{len(examples)} rows, {FOLDS} folds. Per cent at or above each score.")
    print(f"{'':<22}" + "".join(f"{threshold:>7}" for threshold in THRESHOLDS))
    for kind in KINDS:
        print(f"{kind} (unsure from {BANDS[kind].unsure}, sure from {BANDS[kind].sure})")
        for (_, name), own in sorted(item for item in scores.items() if item[0][0] == kind):
            shares = (100 * sum(score >= threshold for score in own) / len(own) for threshold in THRESHOLDS)
            print(f"  {name:<20}" + "".join(f"{share:7.1f}" for share in shares))


if __name__ == "__main__":
    main()
