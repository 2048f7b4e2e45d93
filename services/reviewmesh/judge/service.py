import asyncio


async def serve(runtime):
    await asyncio.Event().wait()
