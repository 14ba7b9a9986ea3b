import dspy
from helpdesk import CODER, SUPERVISOR, look_up_customer


def modules(ticket, leaking, engine="litellm", cache=False):
    supervisor = dspy.Predict(dspy.Signature("ticket, account -> answer", SUPERVISOR))
    coder = dspy.Predict(dspy.Signature("task, context -> answer", CODER))
    account = look_up_customer(4471)["note"]
    with dspy.context(lm=dspy.LM("openai/gpt-4o-mini", engine=engine, cache=cache)):
        task = supervisor(ticket=ticket, account=account).answer
        coder(task=task, context=account if leaking else "None.")
