"""A trained network as a safetensors file: weights, the distinct training situations and a JSON header."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save as as_bytes
from torch import Tensor

from rulekit.errors import RulekitError, Span
from rulekit.formats.files import write_file
from rulekit.formats.rules import parse_model
from rulekit.learners.neural_nid.fit import Fit
from rulekit.learners.neural_nid.layout import LONGEST_STEP, MOST_AXES, Layout
from rulekit.learners.neural_nid.network import Network
from rulekit.learners.neural_nid.settings import Settings
from rulekit.learners.neural_nid.situations import Examples, Situations
from rulekit.learners.neural_nid.training import Curve
from rulekit.runtime.model import Model

_KEY = "rulekit"
_LARGEST = 1024


@dataclass(frozen=True)
class _Header:
    version: Literal[1]
    schema: str
    layout: Layout
    settings: Settings
    curve: Curve
    seed: int
    rivals: int

    def __post_init__(self) -> None:
        """Refuse sizes that would fill the memory before the tensors are found not to match them."""
        layout, settings = self.layout, self.settings
        sizes = [settings.properties, settings.property_size, settings.embedding_size, settings.most_channels]
        sizes += [settings.hidden, len(layout.kinds), *(axis.high - axis.low + 1 for axis in layout.axes)]
        reach = max(abs(part) for shift in layout.shifts for part in shift)
        if max(sizes) > _LARGEST or len(layout.axes) > MOST_AXES or reach > LONGEST_STEP or settings.restarts[1:]:
            raise ValueError("its sizes are out of range")


def save(fit: Fit, path: Path) -> None:
    network, examples = fit.network, fit.examples
    header = _Header(1, str(Model(fit.schema)), network.layout, network.settings, fit.curve, fit.seed, fit.rivals)
    parts = {
        "network": network.state_dict(),
        "untied": fit.untied.state_dict(),
        "situations": examples.situations._asdict(),
        "levels": {"members": examples.members, "steps": examples.steps},
    }
    tensors = {f"{part}.{name}": tensor.clone() for part, held in parts.items() for name, tensor in held.items()}
    write_file(path, as_bytes(tensors, {_KEY: msgspec.json.encode(header).decode()}))


def load(path: Path) -> Fit:
    try:
        with path.open("rb"), safe_open(path, framework="pt") as file:  # Python's errors say more than safe_open's.
            text, names = (file.metadata() or {}).get(_KEY), file.keys()
            tensors = {name: file.get_tensor(name) for name in names} if text else {}
    except OSError as error:
        raise RulekitError(f"cannot read this: {str(error.strerror or error).lower()}", Span(str(path))) from None
    except SafetensorError as error:
        raise RulekitError(f"this is no whole safetensors file: {error}", Span(str(path))) from None
    if text is None:
        raise RulekitError("this safetensors file holds no network that rulekit saved", Span(str(path)))
    try:
        return _fit(msgspec.json.decode(text, type=_Header), tensors, path)
    except (msgspec.DecodeError, RuntimeError, LookupError, TypeError, ValueError) as error:
        reason = " ".join(str(error).split())[:200]
        raise RulekitError(f"this network is damaged, or of a later version: {reason}", Span(str(path))) from None


def _fit(header: _Header, tensors: dict[str, Tensor], path: Path) -> Fit:
    def part(name: str) -> dict[str, Tensor]:
        return {key.partition(".")[2]: tensor for key, tensor in tensors.items() if key.startswith(f"{name}.")}

    def network(name: str) -> Network:
        made = Network(header.layout, header.settings, torch.Generator())
        made.load_state_dict(part(name))
        return made.requires_grad_(False)

    examples = Examples(Situations(**part("situations")), **part("levels"))
    schema = parse_model(header.schema, str(path)).schema
    fit = Fit(network("network"), network("untied"), examples, schema, header.curve, header.seed, header.rivals)
    # This also fails now, and not at the first prediction, if the parts do not agree in shape.
    if not (fit.network.chances(examples.situations) * examples.counts()).isfinite().all():
        raise ValueError("some weights are not numbers")
    return fit
