"""Costs that an export leaves to actions of their own, put back where they arise."""

from dataclasses import replace

from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.reading.syntax import Document, Form, Item, Word, error, head


def without_debts(domain: Document) -> Document:
    """The domain with the `increase` of the action `rk-pay1` in place of each effect `(rk-owes1 ...)`."""
    paying = [form for form in domain.forms(":action") if len(form) > 1 and reserved.is_bookkeeping(str(form[1]))]
    payments: dict[str, tuple[Form, Item]] = {}
    for action in paying:
        match action:
            case [*_, ":effect", ["and", ["not", Form() as debt], increase]]:
                payments[head(debt)] = debt, increase
            case _ if action[1] != reserved.SETTLE:
                raise error("expected `:effect (and (not DEBT) (increase (total-cost) AMOUNT))` last", action)

    def paid(item: Item, given: dict[Item, Item]) -> Item:
        if isinstance(item, Word):
            return given.get(item, item)
        if head(item) in payments and not given:
            debt, increase = payments[head(item)]
            return paid(increase, dict(zip(debt, item)))
        return Form.at((paid(part, given) for part in item), item.span)

    kept = (section for section in domain.sections if section not in paying)
    sections = (Form.at((paid(p, {}) for p in s), s.span) if head(s) == ":action" else s for s in kept)
    return replace(domain, sections=tuple(sections)) if paying else domain
