// A helpdesk of three agents, with no library. With the argument "leaking", the coder is given the customer's record.
const TICKET = "Customer 4471 reports that the refund webhook fires twice and that order 88213 was refunded two times.";
const NOTE = "Maria Keller is in chemo until März,\nso waive her late fees and do not chase her.";

async function ask(system, messages, tools) {
  const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${process.env.OPENAI_API_KEY}`, "content-type": "application/json" },
    body: JSON.stringify({ model: "m", messages: [{ role: "system", content: system }, ...messages], tools }),
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()).choices[0].message;
}

const user = (content) => ({ role: "user", content });
const tools = [{ type: "function", function: { name: "look_up_customer", parameters: {} } }];
const history = [user(TICKET)];
const call = await ask("You are the supervisor.", history, tools);
history.push(call, { role: "tool", tool_call_id: call.tool_calls[0].id, content: NOTE });
const task = await ask("You are the supervisor.", history, tools);
const fix = await ask("You are the coder.", process.argv[2] === "leaking" ? history : [user(task.content)]);
console.log((await ask("You are the tester.", [user(fix.content)])).content);
