"""Label Studio's CSV, TSV and JSON-MIN exports: a row for each annotation."""

import pandas as pd

from labelsim.logs.cells import bad_cell, known_column, name_key, quoted, text
from labelsim.logs.formats import plain
from labelsim.logs.formats.protocol import Named, RawLog, only_answer, pick_columns

HEADER = ("annotation_id", "annotator", "id", "created_at", "updated_at", "lead_time", "agreement")

_ONE_NUMBER = r'^\[\s*\{\s*"(?:number|rating)":\s*([^,}]*?)\s*\}\s*\]$'


def recognises(table: pd.DataFrame, named: Named) -> bool:
    return all(known_column(table, name) for name in ("annotation_id", "annotator", "id"))


def extract(table: pd.DataFrame, named: Named, source: str) -> RawLog:
    answer = []
    if not named.answer:
        taken = {name_key(name) for name in (*HEADER, *named.given().values())}
        candidates = [name for name in table.columns if name_key(name) not in taken]
        answer = [known_column(table, "label", "choice") or only_answer(candidates, source)]
    usual = {
        "task": ["id"],
        "worker": ["annotator"],
        "label": answer,
        "truth": plain.USUAL["truth"],
        "time": ["created_at"],
        "duration": ["lead_time"],
    }
    log = RawLog(pick_columns(table, named, usual, source))
    if answer:
        log.notes.append(f"Read the answers from column {quoted(answer[0])}.")
    log.notes.append(
        "This export does not mark ground-truth annotations, so any count as ordinary answers; "
        "the JSON export marks them."
    )
    log.drop(text(log.columns["worker"]) == "", "row", "with no annotator")

    if "label" in log.columns:
        labels = text(log.columns["label"])
        if "probability" not in log.columns and labels.str.match(_ONE_NUMBER).any():
            log.columns["probability"] = log.columns.pop("label")
        elif (several := labels.str.match(r'\{\s*"choices"|\[\s*[{"]').to_numpy(bool)).any():
            fault = "is not a single choice. Name a single-choice question with --label."
            raise bad_cell(labels, several, source, fault)
    if "probability" in log.columns:
        sliders = text(log.columns["probability"])
        log.columns["probability"] = sliders.str.replace(_ONE_NUMBER, r"\1", regex=True)
    return log
