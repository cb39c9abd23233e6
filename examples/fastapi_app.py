"""A chat service with routes for a user's access and erasure requests. Serve it with `uvicorn fastapi_app:app`."""

import asyncio
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Body, Depends, FastAPI, Header, Response
from fastapi.responses import StreamingResponse
from langchain.agents import create_agent

from memveil import Memory
from scripted_model import scripted


@asynccontextmanager
async def lifespan(app):
    app.state.memory = memory = await asyncio.to_thread(Memory, "agent-memory")
    model = scripted("No peanuts, then.")
    app.state.agent = create_agent(model, middleware=[memory.middleware()], checkpointer=memory.checkpointer())
    yield
    await asyncio.to_thread(memory.close)


def signed_in(x_user: Annotated[str, Header()]):
    """Put your own authentication here. As it stands, a client can name any user."""
    return x_user


UserId = Annotated[str, Depends(signed_in)]
app = FastAPI(lifespan=lifespan)


@app.post("/chat/{thread}")
async def chat(thread: str, text: Annotated[str, Body(embed=True)], user_id: UserId):
    config = {"configurable": {"thread_id": f"{user_id}/{thread}", "user_id": user_id}}
    tokens = app.state.agent.astream({"messages": [("user", text)]}, config, stream_mode="messages")
    return StreamingResponse((token.text async for token, _ in tokens), media_type="text/plain")


@app.get("/me")
async def access_request(user_id: UserId):
    return await app.state.memory.user(user_id).aexport(everything=True)


@app.delete("/me")
async def erasure_request(user_id: UserId):
    receipt = await app.state.memory.user(user_id).aerase()
    return Response(receipt.to_json(), media_type="application/json")


if __name__ == "__main__":
    from fastapi.testclient import TestClient

    with TestClient(app, headers={"X-User": "alice"}) as client:
        print(client.post("/chat/1", json={"text": "I am allergic to peanuts."}).text)
        print(len(client.get("/me").json()["journal"]), "entries")
        print("erased:", client.delete("/me").json()["complete"])
