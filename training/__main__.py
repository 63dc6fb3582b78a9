"""Fit the lesson model's weights, or cross-validate it by project."""

import argparse
from pathlib import Path

import msgspec

from reflect_build.sweep.reflectors.lessons import model
from training.corpus import Corpus, invented_examples, labelled_corpus
from training.fitting import Fitter
from training.measure import tally


def cross_validate(corpus: Corpus, fitter: Fitter) -> None:
    """Neither the weights nor the bar that judge a project were chosen with it."""
    projects = frozenset(row.project for row in corpus.rows)
    without = {project: fitter.weights(projects - {project}) for project in projects}
    judged = [(row, without[row.project].judge(row.remark)) for row in corpus.rows]
    print(tally(judged, corpus, projects))
    for project in sorted(projects):
        print(f"  {project:16} {tally(judged, corpus, {project})}")


def write_weights(corpus: Corpus, fitter: Fitter) -> None:
    weights = fitter.weights(frozenset(row.project for row in corpus.rows))
    path = Path(model.__file__).with_name(model.WEIGHTS_FILE)
    path.write_bytes(msgspec.json.format(msgspec.json.encode(weights), indent=1) + b"\n")
    print(f"Wrote {path}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("what", choices=["fit", "validate"])
    parser.add_argument("data", type=Path, help="the folder with lessons.jsonl and its sessions")
    parser.add_argument(
        "--blind",
        action="store_true",
        help="use only the invented examples that were written before the labels were read",
    )
    arguments = parser.parse_args()
    if not (arguments.data / "lessons.jsonl").is_file():
        parser.error(f"{arguments.data} holds no lessons.jsonl")
    corpus = labelled_corpus(arguments.data)
    fitter = Fitter(corpus, invented_examples(blind_only=arguments.blind))
    if arguments.what == "fit":
        write_weights(corpus, fitter)
    else:
        cross_validate(corpus, fitter)


if __name__ == "__main__":
    main()
