"""The page and its API. docs/clinic.md describes each call."""

from collections.abc import Awaitable, Callable
from secrets import token_urlsafe
from typing import Any, TypeVar

import msgspec
import polars as pl
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from iconet._errors import InputError
from iconet.fitting import Fitted
from iconet.pages import Person, advice, coded_person, outlook, render
from iconet.reading import Survey
from iconet.serving._guard import Guard
from iconet.study import Answers, Variable, asked_items, ids

LISTED = 2000  # Ids that the page offers as one types. Any other can still be typed in full.
_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'; script-src 'nonce-{}'"
)
Body = TypeVar("Body")


class _WhatIf(msgspec.Struct, forbid_unknown_fields=True):
    answers: Answers
    set: dict[str, float | str | None] = {}


class _Wish(msgspec.Struct, forbid_unknown_fields=True):
    answers: Answers
    goal: str | None = None


def application(fitted: Fitted, survey: Survey | None, port: int, token: str) -> Starlette:
    codebook, items = fitted.codebook, asked_items(fitted.codebook)
    listed = (
        None
        if survey is None
        else ids(survey, codebook.id_in(survey)).unique(maintain_order=True).head(LISTED).drop_nulls().cast(pl.String)
    )

    def find(id: str) -> Person:
        if survey is None:
            raise InputError("No data file was given to `iconet serve`, so there is nobody to open.")
        return Person.in_survey(fitted, survey, id)

    def page(request: Request) -> Response:
        person, problem, nonce = Person(Answers()), None, token_urlsafe()
        try:
            if (id := request.query_params.get("id", "").strip()) and "new" not in request.query_params:
                person = find(id)
        except InputError as error:
            problem = str(error)
        html = render(
            "page.html",
            fitted=fitted,
            person=person,
            earlier=msgspec.to_builtins(person.answers.earlier),
            problem=problem,
            ids=listed,
            items=items,
            token=token,
            nonce=nonce,
        )
        return HTMLResponse(html, headers={"Content-Security-Policy": _POLICY.format(nonce)})

    def model(_: Request) -> Response:
        variables = {"causes": [*map(_described, codebook.causes)], "outcomes": [*map(_described, codebook.outcomes)]}
        asked = {column: {"choices": item.choices, "self_harm": item.self_harm} for column, item in items.items()}
        return _json({"people": codebook.people, "population": fitted.study.population, **variables, "items": asked})

    def person(request: Request) -> Response:
        return _json(find(request.query_params.get("id", "")).answers)

    def what_if(asked: _WhatIf) -> dict[str, Any]:
        found = outlook(fitted, coded_person(fitted, asked.answers), asked.set)
        return msgspec.structs.asdict(found) | {"html": render("outlook.html", fitted=fitted, outlook=found)}

    def plans(asked: _Wish) -> dict[str, Any]:
        found = advice(fitted, coded_person(fitted, asked.answers), asked.goal)
        return msgspec.structs.asdict(found) | {"html": render("advice.html", fitted=fitted, advice=found)}

    what_if(_WhatIf(Answers()))  # Loads the templates now, and not at the first move of a control.
    routes = [Route("/", page), Route("/api/model", model), Route("/api/person", person)]
    routes += [
        Route("/api/outlook", _posted(_WhatIf, what_if), methods=["POST"]),
        Route("/api/advice", _posted(_Wish, plans), methods=["POST"]),
    ]
    return Starlette(routes=routes, middleware=[Middleware(Guard, port, token)])


def _posted(kind: type[Body], answer: Callable[[Body], Any]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            asked = msgspec.json.decode(await request.body(), type=kind)
        except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
            raise InputError(f"The request is not what this call takes: {error}.") from error
        return _json(await run_in_threadpool(answer, asked))

    return endpoint


def _described(variable: Variable) -> dict[str, Any]:
    measure, ends = variable.measure, (variable.low, variable.high) if variable.declared else variable.reach
    own = {"name": variable.name, "label": measure.label, "choices": variable.choices, "range": ends}
    return own | {"fixed": variable.fixed, "better": measure.better, "bands": measure.bands}


def _json(content: Any) -> Response:
    return Response(msgspec.json.encode(content), media_type="application/json")
