import helpdesk
from helpdesk import CARELESS, CODER, SUPERVISOR
from strands import Agent, tool
from strands.models import BedrockModel


def on_bedrock(ticket, leaking):
    model = BedrockModel(model_id="amazon.nova-lite-v1:0")

    @tool
    def ask_coder(task: str) -> str:
        """Give the coder a task."""
        return str(Agent(model, system_prompt=CODER)(task))

    tools = [tool(helpdesk.look_up_customer), ask_coder]
    Agent(model, tools=tools, system_prompt=SUPERVISOR + CARELESS * leaking)(ticket)
