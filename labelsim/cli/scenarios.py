"""`labelsim scenarios`."""

from typing import Annotated

import typer

from labelsim.cli.console import command
from labelsim.scenarios.errors import ScenarioError, unknown


@command("scenarios", "labelsim scenarios feedback-prevalence > mine.toml")
def scenarios(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Print this one.")] = None,
) -> None:
    """List the built-in scenarios, or print one to start from."""
    from labelsim.scenarios.files import built_in

    texts = built_in()
    if name is None:
        for known, text in texts.items():
            typer.echo(f"{known:{max(map(len, texts))}}  {text.splitlines()[0].lstrip('# ')}")
        typer.echo("\nNext, run one:\n  labelsim run feedback-prevalence", err=True)
    elif name in texts:
        typer.echo(texts[name], nl=False)
    else:
        raise ScenarioError(unknown("built-in scenario", name, texts))
