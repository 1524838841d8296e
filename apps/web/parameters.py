"""Refuses a request that would otherwise be half understood."""

from fastapi import Request
from fastapi.dependencies.models import Dependant
from fastapi.exceptions import RequestValidationError

from threadkeep.errors import InputError


async def refuse_unknown_parameters(request: Request) -> None:
    """With `?user=bob` ignored, a request would act for somebody else."""
    if request.query_params:
        taken = _query_names(request.scope["route"].dependant)
        if unknown := sorted(request.query_params.keys() - taken):
            raise InputError(f"There is no parameter {unknown[0]!r:.60} here. It takes {', '.join(taken) or 'none'}.")


def shape_error(error: RequestValidationError) -> InputError:
    """FastAPI's own answer repeats the input, which may be large or not valid Unicode."""
    faults = (f"{'.'.join(map(str, fault['loc'])):.200}: {fault['msg']}." for fault in error.errors()[:3])
    return InputError(" ".join(faults))


def _query_names(dependant: Dependant) -> list[str]:
    own = [parameter.alias for parameter in dependant.query_params]
    return own + [name for inner in dependant.dependencies for name in _query_names(inner)]
