"""The errors that end a command with one sentence and an exit status."""

FAILED, WRONG_USAGE = 1, 2


class CommandError(Exception):
    def __init__(self, sentence: str, exit_status: int = FAILED) -> None:
        super().__init__(sentence)
        self.exit_status = exit_status
