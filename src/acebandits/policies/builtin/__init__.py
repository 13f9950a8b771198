"""One file for each policy, named after it. A new file here is found with no other change."""

import pkgutil


def names() -> list[str]:
    """Known without importing any policy. A file that starts with an underscore holds none."""
    modules = pkgutil.iter_modules(__path__)
    return sorted(module.name.replace("_", "-") for module in modules if not module.name.startswith("_"))
