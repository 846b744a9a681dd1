"""Score the shipped weights on the corpus rows that training holds back, at several thresholds.

Usage: python -m benchmarks.detection_corpus
"""

from memvet.classifiers.corpus import CORPUS, read_examples
from memvet.classifiers.fields import Field
from memvet.classifiers.learned import LearnedClassifier
from memvet.classifiers.weights import KINDS, SHIPPED, Weights
from memvet.schemas.detection import Band

THRESHOLDS = (0.03, 0.12, 0.15, 0.2, 0.28, 0.37, 0.5, 0.7, 0.85)


def main() -> None:
    weights = Weights.load(SHIPPED)
    examples = [example for example in read_examples(CORPUS) if example.is_held_back]
    classifier = LearnedClassifier(weights, dict.fromkeys(KINDS, Band(unsure=THRESHOLDS[0], sure=1)))
    judged = list(zip(examples, classifier.find([Field(example.text) for example in examples]), strict=True))
    print(f"{len(examples)} rows. Per cent at or above each score.")
    print(f"{'':<26}" + "".join(f"{threshold:>7}" for threshold in THRESHOLDS))
    for kind in KINDS:
        print(f"{kind} (unsure from {weights.bands[kind].unsure}, sure from {weights.bands[kind].sure})")
        groups: dict[str, list[float]] = {"found, English": [], "found, others": [], "false alarms": []}
        for example, findings in judged:
            if (verdict := example.verdict(kind)) is not None:
                found = "found, English" if example.lang == "en" else "found, others"
                best = max((finding.score for finding in findings if finding.kind == kind), default=0)
                groups[found if verdict else "false alarms"].append(best)
        for name, scores in groups.items():
            shares = (100 * sum(score >= least for score in scores) / len(scores) for least in THRESHOLDS)
            print(f"  {name:<18}{len(scores):>6}" + "".join(f"{share:7.1f}" for share in shares))


if __name__ == "__main__":
    main()
