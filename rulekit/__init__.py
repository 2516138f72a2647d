"""Learn a world's rules as text that you can read, edit, export and plan with.

The names here are the public API, and every module below is private.
"""

import lazy_loader

# The names are listed once, in __init__.pyi. Each is imported when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
