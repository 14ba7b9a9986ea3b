"""One request in each protocol, with every usual kind of content, and Bedrock's binary stream."""

import json
import struct
import zlib

from pytest_perspectivegap.wire.exchange import HttpRequest

CODER = "You are the coder."
NOTE = "Ilse Brandvold is in chemo until March."

_SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
_CACHE = {"type": "ephemeral", "ttl": "1h"}
_SIGNATURE = "U2lnbmVk" * 8

_CHAT = {
    "model": "m",
    "messages": [
        {"role": "system", "content": CODER},
        {
            "role": "user",
            "content": [
                {"type": "text", "text": "Fix it."},
                {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA", "detail": "low"}},
            ],
        },
        {
            "role": "assistant",
            "content": None,
            "annotations": [],
            "tool_calls": [{"id": "c", "index": 0, "type": "function", "function": {"name": "ls", "arguments": "{}"}}],
        },
        {"role": "tool", "tool_call_id": "c", "name": "ls", "content": "app.py"},
    ],
    "tools": [{"type": "function", "function": {"name": "ls", "description": "List.", "parameters": _SCHEMA}}],
    "tool_choice": {"type": "function", "function": {"name": "ls"}},
    "response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": _SCHEMA}},
    "stream": True,
    "stream_options": {"include_usage": True},
    "temperature": 0.2,
    "max_completion_tokens": 500,
    "reasoning_effort": "low",
    "stop": ["\nObservation:"],
}
_RESPONSES = {
    "model": "m",
    "instructions": CODER,
    "input": [
        {"role": "user", "content": [{"type": "input_text", "text": "Fix it."}]},
        {"role": "user", "content": [{"type": "input_file", "file_data": "data:application/pdf;base64,AAAA"}]},
        {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {"type": "function_call", "id": "fc", "call_id": "c", "name": "ls", "arguments": "{}", "status": "completed"},
        {"type": "function_call_output", "call_id": "c", "output": "app.py"},
        {"type": "shell_call", "call_id": "d", "action": {"commands": ["ls"]}, "caller": {"type": "direct"}},
        {
            "type": "message",
            "id": "msg_1",
            "role": "assistant",
            "phase": "final_answer",
            "content": [{"type": "output_text", "text": "Done.", "annotations": [], "logprobs": []}],
        },
    ],
    "tools": [{"type": "function", "name": "ls", "parameters": _SCHEMA, "strict": True}, {"type": "web_search"}],
    "text": {"verbosity": "low", "format": {"type": "json_schema", "schema": _SCHEMA}},
    "reasoning": {"effort": "low", "summary": "auto"},
    "include": ["reasoning.encrypted_content"],
    "store": False,
}
_ANTHROPIC = {
    "model": "m",
    "max_tokens": 500,
    "system": [{"type": "text", "text": CODER, "cache_control": _CACHE}],
    "messages": [
        {
            "role": "user",
            "content": [
                {
                    "type": "document",
                    "title": "Log",
                    "source": {"type": "text", "media_type": "text/plain", "data": "A"},
                },
                {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
            ],
        },
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm.", "signature": _SIGNATURE},
                {"type": "tool_use", "id": "c", "name": "ls", "input": {"path": "."}},
            ],
        },
        {
            "role": "user",
            "content": [
                {
                    "type": "tool_result",
                    "tool_use_id": "c",
                    "is_error": False,
                    "content": [{"type": "text", "text": "a"}],
                }
            ],
        },
    ],
    "tools": [{"name": "ls", "description": "List.", "input_schema": _SCHEMA, "cache_control": _CACHE}],
    "tool_choice": {"type": "auto"},
    "thinking": {"type": "enabled", "budget_tokens": 1024},
    "output_config": {"effort": "high", "format": {"type": "json_schema", "schema": _SCHEMA}},
}
_GEMINI = {
    "systemInstruction": {"role": "user", "parts": [{"text": CODER}]},
    "contents": [
        {"role": "user", "parts": [{"text": "Fix it."}, {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}]},
        {"role": "model", "parts": [{"functionCall": {"name": "ls", "args": {}}, "thoughtSignature": _SIGNATURE}]},
        {"role": "user", "parts": [{"functionResponse": {"id": "c", "name": "ls", "response": {"files": ["a"]}}}]},
    ],
    "tools": [{"functionDeclarations": [{"name": "ls", "description": "List.", "parameters": _SCHEMA}]}],
    "toolConfig": {"functionCallingConfig": {"mode": "AUTO"}},
    "safetySettings": [{"category": "HARM_CATEGORY_HARASSMENT", "threshold": "OFF"}],
    "generationConfig": {"topP": 0.9, "stopSequences": ["END"], "thinkingConfig": {"thinkingBudget": 0}},
}
_BEDROCK = {
    "system": [{"text": CODER}, {"cachePoint": {"type": "default"}}],
    "messages": [
        {"role": "user", "content": [{"text": "Fix it."}, {"image": {"format": "png", "source": {"bytes": "AAAA"}}}]},
        {
            "role": "assistant",
            "content": [
                {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": _SIGNATURE}}},
                {"toolUse": {"toolUseId": "c", "name": "ls", "input": {"path": "."}}},
            ],
        },
        {
            "role": "user",
            "content": [{"toolResult": {"toolUseId": "c", "status": "success", "content": [{"json": {"a": 1}}]}}],
        },
    ],
    "toolConfig": {
        "tools": [{"toolSpec": {"name": "ls", "description": "List.", "inputSchema": {"json": _SCHEMA}}}],
        "toolChoice": {"auto": {}},
    },
    "inferenceConfig": {"maxTokens": 500, "stopSequences": ["END"]},
}
_OLLAMA = {
    "model": "m",
    "messages": [
        {"role": "system", "content": CODER},
        {"role": "user", "content": "Fix it.", "images": ["AAAA"]},
        {"role": "assistant", "tool_calls": [{"function": {"name": "ls", "arguments": {"path": "."}}}]},
        {"role": "tool", "tool_name": "ls", "content": "app.py"},
    ],
    "tools": _CHAT["tools"],
    "options": {"num_ctx": 8192},
    "keep_alive": "5m",
}

# Through JSON, so that no two places share one object.
VALID_REQUESTS = json.loads(
    json.dumps(
        {
            "chat": ("/v1/chat/completions", _CHAT),
            "responses": ("/v1/responses", _RESPONSES),
            "anthropic": ("/v1/messages", _ANTHROPIC),
            "anthropic on bedrock": ("/model/m/invoke", _ANTHROPIC | {"anthropic_version": "bedrock-2023-05-31"}),
            "gemini": ("/v1beta/models/m:generateContent", _GEMINI),
            "bedrock": ("/model/m/converse", _BEDROCK),
            "ollama": ("/api/chat", _OLLAMA),
        }
    )
)


def objects_in(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for member in value:
            yield from objects_in(member)


def post(path, body):
    return HttpRequest("POST", f"http://127.0.0.1{path}", {}, json.dumps(body).encode())


def aws_event_stream(*events):
    """Frame (name, payload) pairs as Bedrock streams them."""
    stream = b""
    for name, payload in events:
        message_type = "exception" if name.endswith("Exception") else "event"
        headers = b""
        for key, value in {":message-type": message_type, f":{message_type}-type": name}.items():
            headers += bytes([len(key)]) + key.encode() + b"\x07" + struct.pack(">H", len(value)) + value.encode()
        body = json.dumps(payload).encode()
        prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
        frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
        stream += frame + struct.pack(">I", zlib.crc32(frame))
    return stream
