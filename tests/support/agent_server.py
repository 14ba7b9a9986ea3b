"""A loopback server whose scripted model calls tools, in each of the four protocols, streamed or not."""

import json
import uuid

from standin import Raw, StandIn, error


class Use:
    """A step of a script in which the model calls a tool."""

    def __init__(self, tool, **arguments):
        self.tool = tool
        self.arguments = arguments
        self.text = json.dumps(arguments)


class AgentServer(StandIn):
    """`scripts` maps text in a system prompt to that agent's steps: tools to use, and then an answer.

    The model takes the first step whose tool the conversation has not called yet. A step may be a function of the
    request's body. Like OpenAI, the server keeps the history of the Responses API.
    """

    def __init__(self, scripts):
        super().__init__(self._answer)
        self.scripts = scripts
        self._histories = {}

    def _answer(self, seen):
        body = seen.body
        if seen.path.endswith("/conversations"):
            name = _new_id("conv")
            self._histories[name] = body.get("items", [])
            return Raw(200, {"id": name, "object": "conversation", "created_at": 1, "metadata": {}})
        history = self._history(body)
        step = self._step(body, history)
        if step is None:
            return error(400, "No script fits this system prompt.")

        if seen.path.endswith("/responses"):
            whole, events = _responses(body, step)
            name = body.get("conversation") or whole["id"]
            self._histories[name] = history + whole["output"]
        elif "/messages" in seen.path:
            whole, events = _anthropic(body, step)
        elif "contents" in body:
            whole, events = _gemini(body, step)
        else:
            whole, events = _chat(body, step)
        if body.get("stream") or "streamGenerateContent" in seen.path:
            return _stream(events, ends_with_done="choices" in whole)
        return Raw(200, whole)

    def _history(self, body):
        """Return the messages of a request, after those that the server keeps for it."""
        messages = body.get("messages") or body.get("contents") or body.get("input") or []
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        continued = body.get("previous_response_id") or body.get("conversation")
        return self._histories.get(continued, []) + messages

    def _step(self, body, history):
        prompts = [body.get(name) for name in ("system", "instructions", "systemInstruction")]
        prompts += [message for message in history if message.get("role") in ("system", "developer")]
        system = json.dumps(prompts)
        for text, steps in self.scripts.items():
            if text in system:
                return _next_step(steps, body, json.dumps(history))
        return None


def _next_step(steps, body, history):
    for step in steps:
        if callable(step):
            step = step(body)
        if isinstance(step, str) or f'"name": "{step.tool}"' not in history:
            return step
    raise AssertionError("The script has no step left.")


def _stream(events, ends_with_done):
    text = ""
    for event in events:
        if "type" in event:
            text += f"event: {event['type']}\n"
        text += f"data: {json.dumps(event)}\n\n"
    if ends_with_done:
        text += "data: [DONE]\n\n"
    return Raw(200, text, {"content-type": "text/event-stream"})


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _chat(body, step):
    if isinstance(step, str):
        message = {"role": "assistant", "content": step}
        ending = "stop"
        deltas = [{"content": half} for half in _halves(step)]
    else:
        call = {"id": _new_id("call"), "type": "function", "function": {"name": step.tool, "arguments": step.text}}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
        ending = "tool_calls"
        first, rest = _halves(step.text)
        pieces = [call | {"function": {"name": step.tool, "arguments": first}}, {"function": {"arguments": rest}}]
        deltas = [{"tool_calls": [piece | {"index": 0}]} for piece in pieces]
    deltas[0]["role"] = "assistant"
    head = {"id": _new_id("chatcmpl"), "created": 1, "model": body["model"]}
    usage = {"usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}}
    chunk = head | {"object": "chat.completion.chunk"}
    events = [chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    events.append(chunk | usage | {"choices": [{"index": 0, "delta": {}, "finish_reason": ending}]})
    choice = {"index": 0, "message": message, "finish_reason": ending}
    return head | usage | {"object": "chat.completion", "choices": [choice]}, events


def _responses(body, step):
    if isinstance(step, str):
        content = [{"type": "output_text", "text": step, "annotations": []}]
        item = {"type": "message", "id": _new_id("msg"), "role": "assistant", "content": content}
    else:
        item = {"type": "function_call", "id": _new_id("fc"), "call_id": _new_id("call")}
        item |= {"name": step.tool, "arguments": step.text}
    item["status"] = "completed"
    whole = {
        "id": _new_id("resp"),
        "object": "response",
        "created_at": 1,
        "status": "completed",
        "model": body["model"],
        "output": [item],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": body.get("tools", []),
        "usage": {
            "input_tokens": 100,
            "output_tokens": 10,
            "total_tokens": 110,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }
    events = [
        {"type": "response.created", "response": whole | {"status": "in_progress", "output": [], "usage": None}},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]
    return whole, [event | {"sequence_number": number} for number, event in enumerate(events)]


def _anthropic(body, step):
    if isinstance(step, str):
        block = {"type": "text", "text": step}
        empty = {"text": ""}
        ending = "end_turn"
        deltas = [{"type": "text_delta", "text": half} for half in _halves(step)]
    else:
        block = {"type": "tool_use", "id": _new_id("toolu"), "name": step.tool, "input": step.arguments}
        empty = {"input": {}}
        ending = "tool_use"
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in _halves(step.text)]
    usage = {"input_tokens": 100, "output_tokens": 10}
    whole = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": body["model"], "usage": usage}
    events = [
        {"type": "message_start", "message": whole | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": block | empty},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": ending}, "usage": usage},
        {"type": "message_stop"},
    ]
    return whole | {"content": [block], "stop_reason": ending}, events


def _gemini(body, step):
    def response(part, **ending):
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
        return {"candidates": [{"content": {"role": "model", "parts": [part]}, **ending}], "usageMetadata": usage}

    if isinstance(step, Use):
        whole = response({"functionCall": {"name": step.tool, "args": step.arguments}}, finishReason="STOP")
        return whole, [whole]
    first, rest = _halves(step)
    events = [response({"text": first}), response({"text": rest}, finishReason="STOP")]
    return response({"text": step}, finishReason="STOP"), events
