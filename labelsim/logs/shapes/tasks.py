"""Naming the tasks, and checking that a log's task ids name the items, one id for each."""

from urllib.parse import unquote

import numpy as np
import pandas as pd

from labelsim.logs.cells import (
    ROWS_SAMPLED,
    TOGETHER,
    combinations,
    distinct,
    files_of,
    joined,
    sample,
    text,
    varies,
)
from labelsim.logs.errors import InputError
from labelsim.logs.layout import NEARLY_ALL, Layout
from labelsim.logs.options import option

# Label Studio puts an uploaded file under its project, behind eight random characters.
_UPLOAD = r"^(?:.*/)?upload/(?:(?:\d+/)?[0-9a-f]{8}-|\d+/)"
_FILE_NAME = " (file name)"
_FEWEST_ITEMS = 3
_MOST_POSTINGS = 20
"""A value under more ids than this is a category, not an item that was posted again."""


def add_named_task(layout: Layout, task: str | None) -> None:
    """Make the task `query | document` of two columns, and `image (file name)` of a path."""
    if not task or layout.matching("task", task):
        return
    parts = []
    for part in task.split(TOGETHER):
        found = layout.matching("task", part.removesuffix(_FILE_NAME))
        if not found:
            return
        cells = text(layout.table[found[0]]).str.replace(_UPLOAD, "", regex=True)
        parts.append(_file_names(cells) if part.endswith(_FILE_NAME) else cells)
    layout.put(task, joined(parts))


def check_not_too_coarse(layout: Layout, names: dict[str, str], source: str) -> None:
    """A plain table's `task` may be the kind of work, while another column names the item."""
    head = layout.table.head(ROWS_SAMPLED)
    others = [name for name in layout.undecided[:50] if name not in names.values()]
    if not others or "worker" not in names:
        return
    worker, most = head[names["worker"]], NEARLY_ALL * len(head)
    if 2 * combinations(head[names["task"]], worker) <= len(head):
        items = [n for n in others if combinations(head[n], worker) > most > combinations(head[n])]
        _check_none_finer(layout, names, items, source)


def _file_names(paths: pd.Series) -> pd.Series:
    """Without folders, an address's escapes, or the signature that follows one in a cloud."""
    unsigned = paths.str.replace(r"^(\w+://[^?]*\.\w+)\?.*", r"\1", regex=True)
    escaped = unsigned.str.match(r"(https?://|/data/).*%")
    plain = unsigned.mask(escaped, unsigned[escaped].map(unquote))
    return plain.str.replace(r".*[/\\](?:\?d=)?", "", regex=True)


def check_task(layout: Layout, names: dict[str, str], is_named: bool, source: str) -> bool:
    """Put a better column in `names` or ask for one; return whether the files are of projects
    that number their tasks separately."""
    table, task = layout.table, names["task"]
    own_id = layout.usual_column("task")
    if own_id is None or table.empty or (is_named and task == own_id):
        return False
    files, ids = files_of(table.index), distinct(table[own_id])[0]
    _check_not_pasted(layout, files, ids, names, source)
    spare = (n for n in (*layout.inputs, *layout.undecided) if n not in names.values())
    pool = [task] if is_named else [n for n in spare if "Unnamed: " not in n]  # a row's number
    filled = {name: cells for name in pool if (cells := text(table[name])).ne("").all()}
    tasks = combinations(files, ids)
    fixed = {name: c for name, c in filled.items() if combinations(files, ids, c) == tasks}
    uploads = {name: c for name, c in fixed.items() if _is_upload(c)}
    items = {n: c.str.replace(_UPLOAD, "", regex=True) for n, c in uploads.items()} or dict(fixed)
    if len(items) > 1:  # as with a query and a document, which name an item only together
        together = combinations(*items.values())
        if all(combinations(cells) < together for cells in items.values()):
            items[TOGETHER.join(items)] = joined(list(items.values()))

    if layout.local_ids and combinations(files) > 1:
        if _name_across_files(layout, names, items, fixed, is_named, source):
            return True
    elif not is_named:
        _check_none_finer(layout, names, [name for name in filled if name not in fixed], source)
    if items and "#" not in own_id:  # else the items of a row already go by their own names
        _check_posted_once(layout, names, items, combinations(ids), is_named, source)
    return False


def _is_upload(cells: pd.Series) -> bool:
    return bool(pd.Series(sample(cells)).str.contains(_UPLOAD).all())


def _pasted(source: str, evidence: str) -> InputError:
    return InputError(
        f"{source} looks like several exports pasted together: {evidence}. Each export "
        "may name its tasks and people in its own way, so pass the files one by one, as in "
        "`labelsim aggregate a.csv b.csv`."
    )


def _check_not_pasted(
    layout: Layout, files: np.ndarray, ids: np.ndarray, names: dict[str, str], source: str
) -> None:
    table, serial = layout.table, layout.usual_column("serial")
    if not serial or not {"time", "worker"} <= names.keys():
        return
    worker, time = table[names["worker"]], table[names["time"]]
    if varies(time, table[serial], files, ids, worker) and text(table[serial]).ne("").all():
        raise _pasted(source, f"different answers have the same {serial!r}")


def check_answered_once(table: pd.DataFrame, names: dict[str, str], source: str) -> None:
    """A lone worker who answers the tasks over again may be several, unless trials are counted."""
    if "worker" not in names or {"trial", "shown"} & names.keys():
        return
    task, worker = names["task"], table[names["worker"]]
    if combinations(worker.head(ROWS_SAMPLED)) > 1:  # spares a long log the full count
        return
    is_alone = combinations(files_of(table.index), worker) == 1
    if is_alone and len(table) >= 1.5 * combinations(table[task]) > _FEWEST_ITEMS:
        raise _answered_again(source, task, task)


def _answered_again(source: str, item: str, own_id: str) -> InputError:
    remedy = f"if that is meant, add {option('task', own_id)} to read it"
    return _pasted(source, f"one person answers each {item!r} several times ({remedy})")


def _name_across_files(
    layout: Layout,
    names: dict[str, str],
    items: dict[str, pd.Series],
    written: dict[str, pd.Series],
    is_named: bool,
    source: str,
) -> bool:
    """Name the tasks by their item, where the files' ids do not agree on it."""
    files, own_id = files_of(layout.table.index), str(layout.usual_column("task"))
    ids = layout.table[own_id]
    tasks = combinations(files, ids)
    naming = {n: c for n, c in items.items() if combinations(files, c) > NEARLY_ALL * tasks}
    # In a file of one task, any column seems to name it.
    telling = tasks > 1.5 * combinations(files)
    for name, cells in naming.items() if telling and not is_named else ():
        bare = _file_names(cells)
        merges = combinations(bare) < NEARLY_ALL * combinations(cells)
        if merges and combinations(files, bare) == tasks:
            layout.put(name + _FILE_NAME, bare)
            problem = f"{source}: files of one name in different folders may be one task"
            raise layout.ask(problem, "task", [name + _FILE_NAME, name])
    if not any(
        varies(written.get(name, cells), ids)
        or (telling and combinations(cells) < combinations(ids))
        for name, cells in (items if is_named else naming or items).items()
    ):
        return False
    for name, cells in items.items():
        layout.put(name, cells)
    if not is_named:
        exact = all(combinations(files, cells) == tasks for cells in naming.values())
        counts = set(map(combinations, naming.values()))
        agree = naming and counts == {combinations(*naming.values())}
        if not (exact and agree):
            problem = f"{source}: the files number their tasks differently, so they need a name"
            raise layout.ask(problem, "task", list(naming or items))
        names["task"] = min(naming, key=lambda name: naming[name].str.len().sum())
    return True


def _check_none_finer(
    layout: Layout, names: dict[str, str], columns: list[str], source: str
) -> None:
    """A column may split one id into several items, as when the data has an `id` of its own."""
    table, task = layout.table, names["task"]
    finer = [name for name in columns if not varies(table[task], table[name])]
    if finer and (
        "worker" not in names or combinations(table[task], table[names["worker"]]) == len(table)
    ):
        finer = [name for name in finer if combinations(table[name]) < NEARLY_ALL * len(table)]
    if finer:
        raise layout.ask(f"{source}: one {task!r} stands for several tasks", "task", [*finer, task])


def _check_posted_once(
    layout: Layout,
    names: dict[str, str],
    items: dict[str, pd.Series],
    ids: int,
    is_named: bool,
    source: str,
) -> None:
    """An item that was posted once for each person must not become that many tasks."""
    own_id = str(layout.usual_column("task"))
    count = combinations(*items.values())
    if not max(_FEWEST_ITEMS, ids / _MOST_POSTINGS) <= count < NEARLY_ALL * ids:
        return
    naming = [name for name, cells in items.items() if combinations(cells) == count]
    people = layout.table[names["worker"]] if "worker" in names else np.arange(len(layout.table))
    if layout.local_ids and combinations(files_of(layout.table.index), people) == 1:
        raise _answered_again(source, naming[0], own_id)
    for name in naming:
        layout.put(name, items[name])
    if not is_named:
        problem = f"{source}: {count:,} items stand under {ids:,} ids, so either may be the task"
        raise layout.ask(problem, "task", [*naming, own_id])
