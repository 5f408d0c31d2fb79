"""The layouts that `read_log` knows. To add one, write a module like these and list it here."""

from labelsim.logs.formats import label_studio_csv, label_studio_json, mturk, plain, toloka, wide
from labelsim.logs.formats.protocol import Format

# In the order in which they are tried.
FORMATS: dict[str, Format] = {
    "mturk": mturk,
    "toloka": toloka,
    "label-studio-json": label_studio_json,
    "label-studio-csv": label_studio_csv,
    "wide": wide,
    "plain": plain,
}
