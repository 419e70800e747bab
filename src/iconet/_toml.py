"""Keys and values as a study file writes them, for drafts and for messages that give a line to add."""

import msgspec


def toml_key(name: str) -> str:
    return name if name.isascii() and name.replace("-", "_").isidentifier() else toml_value(name)


def toml_value(value: object) -> str:
    """JSON's strings, numbers and booleans are TOML's too, once the delete character is escaped."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{toml_value(key)} = {toml_value(each)}" for key, each in value.items()) + " }"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    plain = int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value
    return msgspec.json.encode(plain).decode().replace("\x7f", "\\u007f")
