"""A Faust app of your own, with Fengxiang's agents added by one call.

python examples/host_faust_app.py worker
"""

import os
from collections.abc import AsyncIterator

import faust

from fengxiang.stream.kafka import attach

app = faust.App(
    "shop",
    broker=f"kafka://{os.environ.get('SHOP_BROKER', '127.0.0.1:9092')}",
    topic_partitions=1,
    web_enabled=False,
)
orders = app.topic("orders", value_type=str, value_serializer="raw", internal=True)
receipts = app.topic("receipts", value_type=str, value_serializer="raw", internal=True)


@app.agent(orders, sink=[receipts])
async def confirm(stream: faust.Stream[str]) -> AsyncIterator[str]:
    async for order in stream:
        yield f"confirmed {order}"


attach(app, state="fengxiang-state")

if __name__ == "__main__":
    app.main()
