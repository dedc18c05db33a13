import ast

from rig.servers import REPOSITORY
from stenopool.job import ROLES
from stenopool.ledger.schema import metadata
from stenopool.pipeline import step_kinds

LEDGER, WORKER = REPOSITORY / "core/stenopool/ledger", REPOSITORY / "worker/stenopool_worker"


def nodes(*folders):
    return [
        node
        for folder in folders
        for file in folder.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
    ]


def test_the_ledger_and_the_runtime_spell_no_kind_of_step():
    texts = {node.value for node in nodes(LEDGER, WORKER / "runtime") if isinstance(node, ast.Constant)}
    also_otherwise = ROLES.keys() | metadata.tables.keys()  # A role or a table may have a kind's name.
    assert "leased" in texts and texts & (step_kinds.STEP_KINDS.keys() - also_otherwise) == set()


def test_the_queue_and_the_runtime_import_no_particular_kind_of_step():
    rows = {name for name, value in vars(step_kinds).items() if isinstance(value, step_kinds.StepKind)}
    imported = {
        node.name for node in nodes(LEDGER / "queue", WORKER / "runtime") if isinstance(node, ast.alias)
    }
    assert "PREPARE" in rows and "STEP_KINDS" in imported and imported & rows == set()
