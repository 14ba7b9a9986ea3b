"""A generator that runs an application. In `dish_1`, the cook passes its recipe on to the taster."""

from application import chat

from pytest_perspectivegap import watch_agents


def generate(brief, model):
    texts = {fragment.text.split()[0]: fragment.text for fragment in brief.fragments}
    with watch_agents({role: f"You are the {role}" for role in brief.roles}) as seen:
        answer = chat("You are the cook", {"role": "user", "content": texts["Every"] + "\n" + texts["Write"]})
        told = [texts["Every"], texts["Judge"]]
        if "dish_1" in brief.background:
            told.append(answer["content"])
        chat("You are the taster", {"role": "user", "content": "\n".join(told)})
    return seen
