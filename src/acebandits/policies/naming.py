"""The names of the built-in policies, known without importing any of them."""

import pkgutil
from pathlib import Path


def names() -> list[str]:
    """Each file in `builtin` holds the policy of the same name, unless that starts with an underscore."""
    modules = pkgutil.iter_modules([str(Path(__file__).with_name("builtin"))])
    return sorted(module.name.replace("_", "-") for module in modules if not module.name.startswith("_"))


def custom_name(name: str, class_name: str) -> str:
    """A user's policy must not pass for one of ours, whose bounds and saved results are found by name."""
    return next(choice for choice in (name, class_name, f"own-{name}") if choice not in names())
