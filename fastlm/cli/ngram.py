import click

COMMANDS: list[click.Command] = []
TRAINERS: list[click.Command] = []
