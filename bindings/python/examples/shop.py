# SPDX-License-Identifier: MIT
import time
import uuid

import timewheel


def cancel_order(event: timewheel.Event) -> None:
    kind = event.payload.decode()
    if kind == "poison" or kind == "flaky" and event.attempt < 3:
        raise ConnectionError("the bank did not answer")
    time.sleep(1.5 if kind == "slow" else 0)  # longer than the lease
    print(f"cancelled {event.key} ({kind}) at attempt {event.attempt}\n", end="", flush=True)


def place_orders(wheel: timewheel.Wheel, unpaid_after: float) -> None:
    for kind in b"plain", b"flaky", b"poison", b"slow":
        wheel.set(str(uuid.uuid4()), unpaid_after, payload=kind)


if __name__ == "__main__":
    with timewheel.in_process(lease=1, attempts=3, backoff=0.1) as wheel:  # or open("orders")
        place_orders(wheel, unpaid_after=0.5)
        timewheel.Worker(wheel, cancel_order, concurrency=4).run()  # until Ctrl-C or SIGTERM
