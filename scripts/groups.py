"""Groups of commands, all with the same manners."""

import typer


def command_group(summary: str, *parts: typer.Typer) -> typer.Typer:
    """The commands of `parts` under one name, with plain help and no tracebacks."""
    group = typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for part in parts:
        group.add_typer(part)
    return group
