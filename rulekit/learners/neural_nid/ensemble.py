"""All restarts of a network on one recording: train them together, and then choose one."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from rulekit.errors import RulekitError
from rulekit.learners.neural_nid.fit import Fit
from rulekit.learners.neural_nid.layout import Layout
from rulekit.learners.neural_nid.network import Network
from rulekit.learners.neural_nid.settings import Settings
from rulekit.learners.neural_nid.situations import Examples
from rulekit.learners.neural_nid.training import Training, one_thread, seeded
from rulekit.learners.neural_nid.tying import choose, refit
from rulekit.logic.schema import Schema
from rulekit.runtime.transition import Transition


class Ensemble:
    def __init__(
        self,
        schema: Schema,
        layout: Layout,
        transitions: Sequence[Transition],
        settings: Settings,
        seed: int,
        device: torch.device,
    ) -> None:
        self._schema, self._seed = schema, seed
        self._networks = Network(layout, settings, seeded(seed)).to(device)
        self._examples = Examples.recorded(layout, transitions)
        self.training = Training(self._networks, self._examples, seeded(seed))

    def member(self, index: int) -> Fit:
        """One restart as training left it, untied."""
        network = self._networks.member(index)
        return Fit(network, network, self._examples, self._schema, self.training.curve_of(index), self._seed)

    @one_thread()
    def best(self) -> Fit:
        """The restart that fits the recording best and most simply; tied, if the settings say so."""
        index, network, rivals = choose(self._networks, self._examples)
        if network.settings.ties and self._examples.random:
            refit(network, self._examples, seeded(self._seed))
        return replace(self.member(index), network=network, rivals=rivals)


def usable_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).tolist()
    except (RuntimeError, AssertionError, ImportError) as error:  # Torch's back ends differ in what they raise.
        reason = str(error).partition("\n")[0].partition(". ")[0]
        raise RulekitError(f"torch cannot use the device `{name}`: {reason}") from None
    return device
