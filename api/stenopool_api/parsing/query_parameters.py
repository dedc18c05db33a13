"""This module refuses a query parameter that looks as if it had an effect, but has none on its route.

Other routes than search ignore other unknown parameters, since proxies add their own to bypass caches.
"""

from collections.abc import Iterable

from fastapi import APIRouter, Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Header, Path
from fastapi.routing import APIRoute

from stenopool.errors import StenopoolError
from stenopool.options import Decoding, JobOptions
from stenopool.selection import Selection

_BODY_FIELDS = {*JobOptions.model_fields, *Decoding.model_fields, *Selection.model_fields}
_BELONGS_IN_BODY = "it is an option, and belongs in the body of the request that submits a job or a batch"


class QueryCheck:
    def __init__(self, routers: Iterable[APIRouter]) -> None:
        routes = [route for router in routers for route in router.routes if isinstance(route, APIRoute)]
        self._taken = {route.endpoint: _parameters(route) for route in routes}
        self._of_any_route = set().union(*self._taken.values())

    async def __call__(self, request: Request) -> None:
        taken = self._taken[request.scope["endpoint"]]
        for given in request.query_params.keys() - taken:
            if "q" in taken and given.startswith("metadata."):
                continue
            name = given.strip().lower().replace("-", "_").removesuffix("[]").removeprefix("decoding.")
            if (
                "q" not in taken
                and name in _BODY_FIELDS
                and (name not in self._of_any_route or request.method == "POST")
            ):
                cause = _BELONGS_IN_BODY
            elif name in self._of_any_route or (
                "q" in taken and name.strip("_")
            ):  # A filter narrows a search.
                cause = f"this route takes {', '.join(sorted(taken)) or 'no parameters'}"
            else:
                continue
            raise StenopoolError("invalid_parameter", f"{name}: {cause}.", name)


def _parameters(route: APIRoute) -> set[str]:
    # The fields of a model that stands for the whole query are not marked as `Query` themselves.
    fields = get_flat_params(route.dependant)
    return {field.alias for field in fields if not isinstance(field.field_info, Path | Header)}
