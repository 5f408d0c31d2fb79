"""What every table of a scenario file has in common."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0, le=1e12)]
ONE_OR_MORE = BeforeValidator(lambda given: given if isinstance(given, list) else [given])


class Section(BaseModel):
    """A table of settings. The docstring under a key is its entry in the reference."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        strict=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )
