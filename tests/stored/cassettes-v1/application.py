"""The calls whose recordings are in this folder. Release 0.1 (844fd4f) wrote them, against tests/support/standin.py."""

import anthropic
import httpx
import openai

ORIGIN = "http://127.0.0.1:18731"
KEY = "sk-standin-7f3a9c1e5b2d4860"
ASK = {"model": "own", "max_tokens": 50, "messages": [{"role": "user", "content": "Who cooks?"}]}


def plain(model):
    return [model("Who cooks?"), model("Who cooks?"), model([{"role": "user", "content": "Wer kocht? 谁"}], seed=1)]


def extra_headers(model):
    headers = {"x-api-key": "first-0a1b2c3d", "x-gateway-token": "not-a-real-token", "x-beta": "on"}
    return [model("Who tastes?", extra_headers=headers, metadata={"user_id": "u-1042"})]


def openai_sdk(model):
    with openai.OpenAI(base_url=f"{ORIGIN}/v1", api_key=KEY) as client:
        whole = client.chat.completions.create(**ASK).choices[0].message.content
        chunks = client.chat.completions.create(**ASK, stream=True)
        return [whole, "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)]


def anthropic_sdk(model):
    with anthropic.Anthropic(base_url=ORIGIN, api_key=KEY) as client:
        return [client.messages.create(**ASK, metadata={"user_id": "u-1042"}).content[0].text]


def tools(model):
    with httpx.Client(base_url=ORIGIN, headers={"x-api-key": KEY}) as client:
        found = [client.get("/tool", params={"prompt_key": name, "key": KEY}) for name in ("cook", "taster")]
        found.append(client.post("/tool", json={"organization": "Northwind", "password": "not-a-real-password"}))
        found.append(client.post("/tool", json={"model": "Corolla"}))
        return [reply.json()["number"] for reply in found]


def login(model):
    with httpx.Client(base_url=ORIGIN, headers={"x-api-key": KEY}) as client:
        token = client.post("/login", data={"client_secret": "not-a-real-secret"}).json()["access_token"]
        return [client.get("/tool", headers={"authorization": f"Bearer {token}"}).json()["number"]]


ALL = (plain, extra_headers, openai_sdk, anthropic_sdk, tools, login)
