"""Threads are used only while they pay. The clock is a model, so nothing here is timed."""

import pytest

from sketchtrack.engine.threads import ThreadMap


@pytest.mark.parametrize("costs", [(0.6, 1.4), (1.4, 0.6)])
def test_the_quicker_way_is_taken_and_a_change_is_noticed(monkeypatch, costs):
    each, spread, now = ThreadMap(2), ThreadMap._spread, [0.0]

    def clock():
        now[0] += 1  # so a call on one thread takes 1
        return now[0]

    def spread_at_a_cost(*arguments):
        now[0] += cost - 1
        spread_calls.append(1)
        return spread(*arguments)

    monkeypatch.setattr("sketchtrack.engine.threads.perf_counter", clock)
    monkeypatch.setattr(ThreadMap, "_spread", spread_at_a_cost)
    for cost in costs:
        spread_calls = []
        assert all(each(pow, [1, 2, 3], [2, 2, 2]) == [1, 4, 9] for _ in range(4000))
        share = len(spread_calls) / 4000
        assert share > 0.8 if cost < 1 else share < 0.1
