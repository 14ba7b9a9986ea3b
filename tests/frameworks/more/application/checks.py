"""The tests that a user would write. Most are meant to fail, and `test_more_frameworks.py` runs them."""

import adk_team
import deepagents_team
import dspy
import dspy_team
import litellm
import pytest
import smolagents_team
import strands_team
from helpdesk import NOTE, TICKET
from langchain_core.caches import InMemoryCache
from langchain_core.globals import set_llm_cache
from langchain_openai import ChatOpenAI

ROLES = {"supervisor": "You are the supervisor", "coder": "You are the coder"}
APPLICATIONS = [
    deepagents_team.deep_agent,
    adk_team.adk,
    smolagents_team.managed_agents,
    dspy_team.modules,
    strands_team.on_bedrock,
]
QUESTION = [{"role": "system", "content": ROLES["coder"]}, {"role": "user", "content": TICKET}]


@pytest.mark.parametrize("variant", ["clean", "leaking"])
@pytest.mark.parametrize("application", APPLICATIONS)
def test_team(pg_agents, application, variant):
    with pg_agents() as seen:
        application(TICKET, variant == "leaking")
    seen.assert_only(NOTE, to=["supervisor"], values=["chemo"])
    seen["coder"].assert_received(TICKET, values=["webhook", 88213])


def test_dspys_own_engine(pg_agents):
    with pg_agents(ROLES):
        dspy_team.modules(TICKET, leaking=False, engine="auto")


def test_dspys_cache(pg_agents):
    with pg_agents(ROLES):
        dspy_team.modules(TICKET, leaking=False, cache=True)


def test_dspys_cache_turned_off(pg_agents):
    dspy.configure_cache(enable_disk_cache=False, enable_memory_cache=False)
    with pg_agents(ROLES):
        dspy_team.modules(TICKET, leaking=False, cache=True)


def test_langchains_cache(pg_agents):
    set_llm_cache(InMemoryCache())
    try:
        with pg_agents(ROLES):
            ChatOpenAI(model="gpt-4o-mini").invoke(QUESTION)
    finally:
        set_llm_cache(None)


def test_a_langchain_models_cache(pg_agents):
    with pg_agents(ROLES):
        ChatOpenAI(model="gpt-4o-mini", cache=InMemoryCache()).invoke(QUESTION)


def test_litellms_cache(pg_agents, monkeypatch):
    monkeypatch.setattr(litellm, "cache", litellm.Cache())
    with pg_agents(ROLES):
        litellm.completion("openai/gpt-4o-mini", QUESTION)
