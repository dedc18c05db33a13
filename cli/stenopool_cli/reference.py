"""docs/settings.md, from the settings themselves. `make docs` writes it."""

from pydantic.fields import FieldInfo

from stenopool.settings import Settings

_HEAD = """# Settings

Settings are environment variables. S3 credentials and the endpoint come in the standard AWS way.
`make docs` writes this page from the code.

| Variable | Default | Meaning |
|---|---|---|
"""


def settings_page() -> str:
    fields = Settings.model_fields.items()
    return _HEAD + "".join(
        f"| `STENOPOOL_{n.upper()}` | {_default(f)} | {f.description} |\n" for n, f in fields
    )


def _default(field: FieldInfo) -> str:
    if field.default_factory or field.default is None:
        return ""
    return ",".join(field.default) if isinstance(field.default, list) else str(field.default)


if __name__ == "__main__":
    print(settings_page(), end="")
