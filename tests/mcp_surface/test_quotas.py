"""What a model is told when its agent is past its quota."""

import asyncio

from tests.mcp_surface.support import answered, credit, refused


def test_a_model_is_told_that_nothing_was_done_and_to_wait(start_live, connect):
    live = start_live(dispatch=False)
    live.token("agent")
    live.client("admin").change_principal("agent", rate="1/h")

    async def ask_twice():
        async with connect(live) as client:
            await answered(client, "propose_credit", credit("ada"))
            return await refused(client, "propose_credit", credit("bob"))

    told = asyncio.run(ask_twice())
    assert "Nothing was done. Wait at least 3" in told and "may have been taken" not in told
