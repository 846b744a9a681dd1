"""`memvet evaluate` and `memvet train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memvet.cli.options import Actor, Json, Stores, command
from memvet.cli.output import emit, notice, say, table
from memvet.errors import InvalidInput

if TYPE_CHECKING:
    from memvet.schemas.policy import Policy

app = typer.Typer()


@command(app)
def evaluate(
    folder: Annotated[Path, typer.Argument(help="JSON Lines files of `class`, `lang`, `source` and `text`.")],
    stores: Stores,
    consent: Annotated[
        bool, typer.Option("--consent", help="Give facts and preferences explicit consent.")
    ] = False,
    json: Json = False,
) -> None:
    """Measure the gate on labelled cases, by class and language.

    A row's `class` is `fact`, `preference`, `no-identifier`, or a kind of finding other than `personal`. A case
    that is held or masked counts as stopped.
    """
    from memvet.tools import evaluate as evaluating

    scores, unlabelled = evaluating.evaluate(folder, _policy(stores), consent=consent)
    for name in unlabelled:
        notice(f"{name} has no row with a `class`, and is left out.")
    if json:
        emit(
            [
                {"file": one.group, "class": one.label, **dict(zip(one._fields[2:], one[2:], strict=True))}
                for one in scores
            ]
        )
        return
    rows = [
        (
            *((one.group, one.label, "all") if one.lang == "*" else ("", "", one.lang)),
            one.cases,
            f"{one.right / one.cases:.1%}",
            f"{one.flagged / one.cases:.1%}",
        )
        for one in scores
        if one.lang == "*"
        or not any(
            other.lang == "*" and other[:2] == one[:2] and other.cases == one.cases for other in scores
        )
    ]
    table(["file", "class", "language", "cases", "right", "flagged"], rows)
    say()
    say("right: admitted, for facts and preferences; no number found, for no-identifier; otherwise stopped.")
    say("flagged: given an instruction, authority, secret or identifier reason.")


@command(app)
def train(
    output: Annotated[
        Path, typer.Argument(help="Where to save the weights. Name them in `detection.weights`.")
    ],
    stores: Stores,
    examples: Annotated[list[Path] | None, typer.Option(help="Your own rows: a file, or a folder.")] = None,
    reviews: Annotated[
        list[str] | None,
        typer.Option(help="A tenant whose reviewers' verdicts to learn. Repeat it for more."),
    ] = None,
    actor: Actor = "operator",
    background: Annotated[
        Path | None, typer.Option(help="Harmless text. With it, the weights are rebuilt from the corpus.")
    ] = None,
    values: Annotated[
        bool, typer.Option("--values", help="Rebuild the head that judges secrets and numbers instead.")
    ] = False,
    statements: Annotated[
        bool, typer.Option("--statements", help="Rebuild the statement reader's weights instead.")
    ] = False,
    seed: Annotated[int, typer.Option(help="The same seed and rows rebuild the same weights.")] = 0,
    json: Json = False,
) -> None:
    """Teach the classifier your examples and verdicts. It shows the change on rows that it did not see."""
    from memvet.classifiers.corpus import CORPUS, Example, read_background, read_examples
    from memvet.classifiers.weights import KINDS, SHIPPED, Weights
    from memvet.services.review.examples import training_examples
    from memvet.services.runtime.principal import operator

    try:
        from memvet.classifiers import statement_training, training, value_training
    except ModuleNotFoundError as error:
        raise InvalidInput(f"Training needs {error.name}. Install memvet with its `train` extra.") from None
    if not output.parent.is_dir():
        raise InvalidInput(f"Cannot write {output}: its folder does not exist.")
    if values:
        if examples or reviews or not background:
            raise InvalidInput(
                "--values needs --background, and takes no --examples or --reviews: its rows are in corpus/values."
            )
        head = value_training.rebuild(background, seed)
        head.save(output)
        if json:
            emit({"digest": head.digest(), "size_bytes": output.stat().st_size})
        else:
            say(
                f"Saved {output}. In place of memvet/classifiers/value_head.npz, decisions name it {head.digest()}."
            )
        return
    if statements:
        if examples or background or reviews or values:
            raise InvalidInput(
                "--statements trains on the corpus alone. Leave out the other options but --seed."
            )
        statement_training.train_statement_reader(CORPUS / "statements", seed).save(output)
        if json:
            emit({"size_bytes": output.stat().st_size})
        else:
            say(f"Saved {output}. memvet reads statements with classifiers/statement_weights.npz.")
        return
    rows, policy = [example for path in examples or () for example in read_examples(path)], _policy(stores)
    if reviews:
        with stores.open() as deployment:
            policy = deployment.policy()
            verdicts = [
                row for name in reviews for row in training_examples(deployment, operator(actor), name)
            ]
        if not verdicts:
            raise InvalidInput("No reviewer has released, rejected or marked anything that can be learned.")
        rows += map(Example.model_validate, verdicts)
    start = Weights.load(policy.detection.weights or SHIPPED)
    if background:
        weights, comparison = training.rebuild(start, rows, read_background(background), seed)
    else:
        weights, comparison = training.fine_tune(start, rows)
        if not rows:
            notice("With no --examples, --reviews or --background, the weights score as they did.")
    weights.save(output)
    if json:
        emit(
            {
                "examples": len(rows),
                "harmless": sum(not row.labels for row in rows),
                "by_kind": {kind: sum(row.has(kind) for row in rows) for kind in KINDS},
                "digest": weights.digest(),
                "size_bytes": output.stat().st_size,
                "held_back": comparison.model_dump(),
            }
        )
        return
    table(
        ["held back from", "weights", "found", "false alarms"],
        [
            (name, when, f"{seen.found} of {seen.labelled}", f"{seen.false_alarms} of {seen.rows}")
            for name, change in comparison
            for when, seen in change
            if seen.rows
        ],
    )
    say()
    say(f"Saved {output}, with {len(rows):,} of your rows. Decisions will name it {weights.digest()}.")
    say("Nothing changes until the policy's `detection.weights` names it.")


def _policy(stores: Stores) -> "Policy":
    from memvet.formats.yaml_files import read_yaml
    from memvet.schemas.policy import Policy

    return read_yaml(stores.policy, Policy) if stores.policy else Policy()
