from crewai import Agent, Crew, Task
from crewai.tools import tool
from helpdesk import CARELESS, CODER, SUPERVISOR, look_up_customer


def crew(ticket, leaking):
    shared = {"goal": "Close the ticket.", "llm": "gpt-4o-mini"}
    supervisor = Agent(role="Lead", backstory=SUPERVISOR + CARELESS, tools=[tool(look_up_customer)], **shared)
    coder = Agent(role="Developer", backstory=CODER, **shared)
    triage = Task(description=ticket, expected_output="A summary.", agent=supervisor)
    fix = Task(description=ticket, expected_output="The cause.", agent=coder, context=[triage] if leaking else [])
    return Crew(agents=[supervisor, coder], tasks=[triage, fix]).kickoff().raw
