"""One file a model. Calling this package, `sureness.models()`, describes them."""

import sys
from types import ModuleType


class _Verb(ModuleType):
    def __call__(self, model: str | None = None) -> str:
        """List the models or, for one, its roles, parameters and options."""
        from sureness.models.describe import describe

        return describe(model)


sys.modules[__name__].__class__ = _Verb
