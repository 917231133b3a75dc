"""The product's version, as the installer recorded it."""


def product_version() -> str:
    from importlib import metadata  # slow to import, and seldom needed

    installed = next(iter(metadata.distributions(name="loopsight")), None)
    return installed.version if installed else "(not installed)"
