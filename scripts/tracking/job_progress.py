"""One progress bar for the jobs that a pool of workers runs."""

from collections.abc import Callable, Iterator, Sequence

from rich.progress import Progress

from sketchtrack.eval.running.workers import DaskWorkers, Item, LocalWorkers, Result, WorkerLostError


def finish_with_progress(
    pool: LocalWorkers | DaskWorkers, work: Callable[[Item], Result], jobs: Sequence[Item], bar: Progress, title: str
) -> Iterator[tuple[Item, Result | WorkerLostError]]:
    """Yield each job with its result as it is done. A cluster's jobs move the bar only when they end."""
    task = bar.add_task(f"{title} (%)", total=100)
    shares: dict[int, float] = {}

    def watch(job: Item, share: float) -> None:
        shares[id(job)] = share
        bar.update(task, completed=100 * sum(shares.values()) / len(jobs))

    done = pool.finish(work, jobs) if isinstance(pool, DaskWorkers) else pool.finish(work, jobs, watch)
    for job, result in done:
        watch(job, 1)
        yield job, result
