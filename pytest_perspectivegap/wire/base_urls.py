"""The environment variables with which the providers' SDKs are pointed at an endpoint."""

import re
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Provider:
    """A provider whose SDKs can be pointed elsewhere though the user has set no variable."""

    own_endpoint: str
    variables: tuple[str, ...]
    """What its SDKs read. The first is the one that the provider's own SDKs read."""
    other_variables: tuple[str, ...] = ()
    """What other libraries read, for the same endpoint."""


_ANTHROPIC = "https://api.anthropic.com"

PROVIDERS = (
    Provider("https://api.openai.com/v1", ("OPENAI_BASE_URL", "OPENAI_API_BASE")),
    Provider(_ANTHROPIC, ("ANTHROPIC_BASE_URL",), ("ANTHROPIC_API_BASE", "ANTHROPIC_API_URL")),
    Provider("https://generativelanguage.googleapis.com", ("GOOGLE_GEMINI_BASE_URL",)),
)

# AWS_ENDPOINT_URL_BEDROCK_RUNTIME is not here: boto3 signs the host, so its requests cannot be forwarded.
_USED_ONLY_IF_SET = re.compile(
    r"(ANTHROPIC|AZURE|AZURE_AI|CEREBRAS|DEEPSEEK|FIREWORKS|GEMINI|GROQ|HOSTED_VLLM|LITELLM_PROXY|LM_STUDIO|MISTRAL"
    r"|OLLAMA|OPENROUTER|TOGETHER|XAI)_(BASE_URL|API_BASE)|ANTHROPIC_API_URL|AZURE_OPENAI_ENDPOINT"
    r"|GOOGLE_VERTEX_BASE_URL"
)
"""The variables that are pointed at the proxy only if the user has set them. Those of `PROVIDERS` always are."""

ADDRESS_VARIABLE = re.compile(
    r"\w+_API_BASE|(OPENAI|ANTHROPIC\w*|GOOGLE_(GEMINI|VERTEX)|OPENROUTER|GROQ|MISTRAL|DEEPSEEK|OLLAMA)_BASE_URL"
    r"|AZURE_OPENAI_ENDPOINT|AWS_ENDPOINT_URL_BEDROCK_RUNTIME|OLLAMA_HOST"
)
"""The variables whose address is taken to serve models, so that a connection to it is refused if it cannot be read."""


def endpoints_in(environment: Mapping[str, str]) -> dict[str, str]:
    """Return, by base-URL variable, the endpoint that a process with this environment means to reach."""
    endpoints = {}
    for name, value in environment.items():
        if value and _USED_ONLY_IF_SET.fullmatch(name):
            endpoints[name] = value

    for provider in PROVIDERS:
        # Libraries that read several of these take the first that is set. So one that is not set must not lead to the
        # provider's own endpoint while the user has named another.
        usual = endpoint_set_for(provider, environment) or provider.own_endpoint
        for name in provider.variables:
            endpoints[name] = environment.get(name) or usual
    return endpoints


def endpoint_set_for(provider: Provider, environment: Mapping[str, str]) -> str | None:
    """Return the endpoint that the environment names in place of a provider's own."""
    for name in (*provider.variables, *provider.other_variables):
        if environment.get(name):
            return environment[name]
    return None


def as_sent_directly(url: str) -> str:
    """Return the address that a client would have asked for, had its variable named the endpoint itself."""
    # The Vercel AI SDK adds /v1 only to Anthropic's own address, and Anthropic's SDKs add it to any.
    if url.startswith(f"{_ANTHROPIC}/messages"):
        return url.replace(_ANTHROPIC, f"{_ANTHROPIC}/v1", 1)
    return url
