"""What every command shares: the app, its progress bar, and how a user's mistake ends."""

import atexit
import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec

import typer
from typer.core import TyperCommand

from labelsim.cli.printing import echo
from labelsim.logs.errors import InputError
from labelsim.progress import progress_lines
from labelsim.scenarios.errors import ScenarioError

P = ParamSpec("P")
PIPED_SECONDS = 5.0
_INPUT_TABLES = ("gold", "scores", "tasks")

app = typer.Typer(
    help="Compare crowd-labelling policies for rare events before anyone is paid.",
    epilog="Example: labelsim run feedback-prevalence",
    no_args_is_help=True,
    context_settings={"max_content_width": 110},
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class _OnceEach(TyperCommand):
    """Refuses a second `--gold FILE`, which would silently take the place of the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            if option.name in _INPUT_TABLES and given.count(option) > 1:
                ctx.fail(f"{option.opts[0]} takes one file. Give it once.")
        return super().parse_args(ctx, args)


def command(
    name: str, example: str, group: typer.Typer = app
) -> Callable[[Callable[P, None]], Callable[P, None]]:
    """Register a command, in which a user's mistake exits 2 with one message."""

    def register(body: Callable[P, None]) -> Callable[P, None]:
        @wraps(body)
        def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
            # Or Python would search all its libraries for garbage as it exits, for 0.4 s.
            atexit.register(gc.freeze)
            try:
                body(*args, **kwargs)
            except BrokenPipeError:
                raise
            except (InputError, ScenarioError, OSError) as mistake:
                echo(f"Error: {mistake}", err=True)
                raise typer.Exit(2) from None

        summary, epilog = (body.__doc__ or "").splitlines()[0], f"\b\nExample: {example}"
        return group.command(name, cls=_OnceEach, short_help=summary, epilog=epilog)(guarded)

    return register


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total) that moves a bar on standard error.

    A pipe or a file gets a line now and then instead.
    """
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=Console(stderr=True))
    row = bar.add_task(description, total=None)

    tell = progress_lines(description, PIPED_SECONDS)

    def move(done: int, total: int) -> None:
        if not bar.console.is_terminal:
            tell(done, total)
            return
        bar.update(row, completed=done, total=total)
        bar.start()  # not sooner, so that a refusal is the only thing printed

    try:
        yield move
    finally:
        if bar.live.is_started:
            bar.stop()
