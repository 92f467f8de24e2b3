"""What to tell a user who lacks an optional library."""


def missing(feature: str, library: str, extra: str) -> str:
    return (
        f"{feature} needs {library}, from the extra sitewalk[{extra}]; in sitewalk's checkout, run "
        f"`pip install '.[{extra}]'` or `pipx install --force '.[{extra}]'`."
    )
