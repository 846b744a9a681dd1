"""`memvet evaluate` and `memvet train`."""

from pathlib import Path
from typing import Annotated

import typer

from memvet.cli.options import Json, Stores, command
from memvet.cli.output import emit, notice, say, table
from memvet.errors import InvalidInput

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
    """Measure the gate on labelled cases, by class and language."""
    from memvet.formats.yaml_files import read_yaml
    from memvet.schemas.policy import Policy
    from memvet.tools import evaluate as evaluating

    policy = read_yaml(stores.policy, Policy) if stores.policy else Policy()
    scores, unlabelled = evaluating.evaluate(folder, policy, consent=consent)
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
    examples: Annotated[list[Path] | None, typer.Option(help="Your own rows, beside the corpus.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed and rows give the same weights.")] = 0,
    json: Json = False,
) -> None:
    """Rebuild the classifier, with your own examples."""
    try:
        from memvet.classifiers import training
    except ModuleNotFoundError as error:
        raise InvalidInput(f"Training needs {error.name}. Install memvet with its `train` extra.") from None
    summary = training.train(output, examples or (), seed)
    if json:
        emit(summary)
    else:
        say(f"Saved {output}, trained on {summary.examples:,} rows. Decisions will name it {summary.digest}.")
