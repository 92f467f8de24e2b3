"""The errors that end a command. Each message is one sentence that names the cause and the cure."""


class CommandError(Exception):
    exit_status = 1


class BadUsage(CommandError):
    exit_status = 2
