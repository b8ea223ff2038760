"""A LightGBM ranker behind FastAPI. bench/serving.py runs it under uvicorn."""

import os

import lightgbm
import numpy as np
import orjson
from fastapi import FastAPI, Request, Response
from pydantic import BaseModel

app = FastAPI()
ranker = lightgbm.Booster(model_file=os.environ["LIGHTGBM_MODEL"])


class Document(BaseModel):
    features: list[float]


class Query(BaseModel):
    rows: list[Document]


# Both are async, which spares them a thread pool. Each of uvicorn's workers has one core.
@app.post("/predict")
async def predict(query: Query) -> dict[str, list[list[float]]]:
    """As FastAPI's manual would have it."""
    scores = ranker.predict(np.array([row.features for row in query.rows]), num_threads=1)
    return {"scores": scores[:, None].tolist()}


@app.post("/tuned")
async def tuned(request: Request) -> Response:
    """With the quickest JSON parser, and no validation."""
    rows = orjson.loads(await request.body())["rows"]
    scores = ranker.predict(np.array([row["features"] for row in rows], np.float64), num_threads=1)
    return Response(
        orjson.dumps({"scores": scores[:, None].tolist()}), media_type="application/json"
    )
