"""Share the machine's cores among processes, and leave none of them behind."""

import os
import resource
import signal
import threading
import time

# Ctrl-C; `kill` or Slurm's time limit; a closed terminal; and the warnings that a cluster sends.
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)

CORES = "LOGA_PL_CORES"  # a sweep sets it to each run's share
PARENT = "LOGA_PL_PARENT"  # the pid of a process that this one must not outlive


def stop_signals() -> list[signal.Signals]:
    """Those to catch. Under `nohup` the user has asked that a closed terminal stop nothing."""
    nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [number for number in STOP_SIGNALS if not (nohup and number == signal.SIGHUP)]


def available_cores() -> int:
    if CORES in os.environ:
        return int(os.environ[CORES])
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def peak_memory() -> int:
    """The most resident memory that this process has had, in MiB. Linux counts it in KiB."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def cores_per_rank(local_ranks: int) -> int:
    if "SLURM_CPUS_PER_TASK" in os.environ and int(os.environ.get("SLURM_NTASKS", 1)) > 1:
        return min(available_cores(), int(os.environ["SLURM_CPUS_PER_TASK"]))
    return max(1, available_cores() // local_ranks)


def default_workers(cores: int, games: int | None) -> int:
    """A core is kept for the learner. Each worker's finder learns alone, so each gets 4 games.

    With no games to share, each core searches, and the learner's process counts as a worker.
    """
    if games is None:
        return min(cores, 8)
    return min(cores - 1, max(1, games // 4), 4)


def default_threads(cores: int, workers: int) -> int:
    return max(1, min(cores - workers, 4))


def default_kernel_threads(cores: int) -> int:
    """The kernels' threads give way to the actors, so they may use the actors' cores too."""
    return min(cores, 8)


def follow_parent() -> None:
    """Exit when the process named in PARENT is gone, and have our own children follow us."""
    parent = os.environ.get(PARENT)
    os.environ[PARENT] = str(os.getpid())

    def watch(pid: int) -> None:
        while os.getppid() == pid:
            time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGTERM)  # a run saves, if it still can
        time.sleep(8)
        os._exit(1)

    if parent is not None and int(parent) != os.getpid():
        threading.Thread(target=watch, args=(int(parent),), daemon=True).start()
