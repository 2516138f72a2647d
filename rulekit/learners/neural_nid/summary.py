"""What a user should know of a trained network and its rules, in sentences."""

from collections.abc import Iterator
from itertools import groupby

from rulekit.errors import counted
from rulekit.learners.neural_nid.distilling import FRESH_LEVELS
from rulekit.learners.neural_nid.embeddings import embed, silhouette
from rulekit.learners.neural_nid.fit import Fit
from rulekit.learners.neural_nid.vocabulary import Vocabulary


def summarise(fit: Fit) -> Iterator[str]:
    if fit.network.settings.ties:
        yield from _clusters(Vocabulary(fit.network))
    else:
        yield "This preset ties no rows, so each kind of object and each coordinate is a cluster of its own."
    if fit.rivals:
        others = counted(fit.rivals, "other restart")
        yield f"The data does not settle the clusters: {others} fitted it as well with different ones."
    embeddings = embed(fit.untied, fit.network)
    if (score := silhouette(embeddings.points, embeddings.behaviours)) is not None:
        yield (
            f"Separation: silhouette {score:.2f} of the untied embeddings, "
            f"against the {len(set(embeddings.behaviours))} behaviours that the network learned."
        )
    result, recorded = fit.distilled, len(fit.examples.members)
    yield f"Fidelity: rules and network agree in {result.faithful:,} of {FRESH_LEVELS:,} random levels."
    yield (
        f"Accuracy: of {recorded:,} transitions, the network has every move right in "
        f"{result.network_right:,} and the rules in {result.rules_right:,}."
    )
    if fit.examples.random:
        yield (
            "Objects in like surroundings did not always move alike. "
            "If the world is not random, the cause is out of the network's sight: try --method mdl."
        )
    elif result.rules_right < recorded:
        yield "The rules do not fit the data: try another --seed, or --method mdl."


def _clusters(vocabulary: Vocabulary) -> Iterator[str]:
    layout = vocabulary.layout
    groups = ("{" + ", ".join(str(layout.kinds[kind]) for kind in kinds) + "}" for kinds in vocabulary.kinds)
    yield f"Clusters of objects: {', '.join(groups)}."
    for index, (axis, bands) in enumerate(zip(layout.axes, vocabulary.bands)):
        name = f"{layout.position}[{index}]" if len(layout.axes) > 1 else layout.position
        yield f"Clusters of {name}: {', '.join(_spans([axis.low + c for c in band]) for band in bands)}."


def _spans(numbers: list[int]) -> str:
    """`{0..5, 9}`."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])]
    return "{" + ", ".join(f"{run[0]}..{run[-1]}" if run[1:] else str(run[0]) for run in runs) + "}"
