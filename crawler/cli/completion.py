"""`sitewalk completion`."""

import click
from click.shell_completion import get_completion_class

from crawler.cli.options import command


@command("completion bash >> ~/.bashrc", "completion fish > ~/.config/fish/completions/sitewalk.fish")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.option("--dir", hidden=True, expose_value=False)  # every command takes it
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that makes a shell complete commands, flags and their choices."""
    completer = get_completion_class(shell)
    assert completer
    print(completer(context.find_root().command, {}, "sitewalk", "_SITEWALK_COMPLETE").source())
