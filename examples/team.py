"""A team's facts reach its members' prompts, with a record of who changed what and why."""

from memveil import AccessError, Memory

with Memory("agent-memory") as memory:
    qa = memory.team("qa")
    qa.add("alice", role="writer")
    qa.add("bob")
    qa.remember("Releases freeze on Thursdays", by="alice", why="Two Friday outages")
    qa.add_document("# Rollback\n\nDrain the canary pool, then redeploy the last tag.", title="Runbook", by="alice")

    try:
        qa.remember("Flaky tests are quarantined within a day", by="bob")
    except AccessError as refusal:
        print(refusal)
        proposal = qa.propose("Flaky tests are quarantined within a day", by="bob", why="They hide real failures")
        qa.approve(proposal.id, by="alice")

    print(memory.user("bob").explain("How do I do a rollback?").text)  # what his agent's model gets
    print("An outsider gets:", repr(memory.user("carol").explain("How do I do a rollback?").text))

    print(*memory.user("alice").erase().kept, sep="\n")
    for change in qa.changes():
        print(f"{change.when:%Y-%m-%d}", change.who, change.action, change.what, change.why, sep=" | ")
    qa.erase()
