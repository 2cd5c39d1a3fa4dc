"""Options of the commands that run a Strands agent."""

import click

print_spans_option = click.option(
    "--print-spans", is_flag=True, help="Print a Strands agent's spans to stderr."
)
no_spans_option = click.option(
    "--no-spans",
    is_flag=True,
    envvar="EVALLAB_NO_SPANS",
    show_envvar=True,
    help="Do not look for Phoenix, and send it nothing.",
)
