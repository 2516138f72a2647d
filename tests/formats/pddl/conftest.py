import pytest

from rulekit.formats.pddl import read_domain, read_problem, write_pddl


@pytest.fixture
def saved(tmp_path):
    """Put text in a file, and give its path."""

    def save(text, name="domain.pddl"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.fixture
def exported(saved):
    """Export, perhaps edit the domain's text, and import again: the model, and the task if there is one."""

    def export(model, task=None, encoding="pddl", edit=lambda text: text):
        (name, domain), *problem = write_pddl(model, task, encoding).files.items()
        back = read_domain(saved(edit(domain), name))
        return (back, read_problem(saved(problem[0][1], problem[0][0]), back)) if problem else back

    return export
