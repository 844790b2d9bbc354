"""Choose what the next episode is for."""

from random import Random

from loga_pl.exploration.frontier import plans
from loga_pl.exploration.frontier.archive import Archive
from loga_pl.exploration.frontier.graph import TransitionGraph
from loga_pl.exploration.frontier.plans import Plan, Subgoal

ODDS = {"lead": 30, "cell": 25, "extend": 15, "merge": 15, "shorten": 15}
DETOUR_CHANCE = 0.3  # that a harvest leaves its trajectory early, and then takes it up again
LAST_NODES = 30  # of the best trajectory, from which it may be extended


def draw_plan(archive: Archive, graph: TransitionGraph, rng: Random) -> Plan:
    best = archive.best
    pressure = min(1, 2 * (1 - archive.slack))
    if best.before and rng.random() < 0.8 * pressure / (1 + archive.polish / 4) ** 2:
        archive.polish += 1  # a new best is mostly waste, and every later plan pays for it
        return plans.shorten(best, graph, rng)
    (kind,) = rng.choices(list(ODDS), list(ODDS.values()))
    if kind == "lead" and (lead := archive.draw_lead(graph, rng)):
        at, command = lead
        return Plan(at, [Subgoal(at.place, at.room, command)])
    if kind in ("lead", "cell") or not best.before:
        return Plan(archive.draw_cell(graph, rng))
    if rng.random() < archive.slack - 0.2 and (harvest := _harvest(archive, graph, rng)):
        plan = harvest
    elif kind == "extend":
        plan = Plan(rng.choice([best, rng.choice(best.trajectory()[-LAST_NODES:])]))
    else:
        other = archive.draw_prize(best, rng) or archive.draw_cell(graph, rng)
        if kind == "merge":
            plan = plans.merge(best, other, graph, rng)
        else:
            plan = plans.shorten(rng.choice([best, other if other.before else best]), graph, rng)
    if plan.start is best:  # it may have ended its episode, so its last step becomes a subgoal
        return Plan(best.origin, [*plans.subgoals_of([best]), *plan.subgoals])
    return plan


def _harvest(archive: Archive, graph: TransitionGraph, rng: Random) -> Plan | None:
    """Leave a good trajectory for rewards that it lacks, or to take what it holds to a depot."""
    end = rng.choice([archive.best, archive.draw_runner_up(rng)])
    interactions = plans.interactions_of(end)
    cut = (
        rng.randrange(len(interactions)) + 1
        if interactions and rng.random() < DETOUR_CHANCE
        else len(interactions)
    )
    start = interactions[cut - 1] if cut < len(interactions) else end
    drawn = (archive.draw_prize(end, rng) for _ in range(rng.choice([0, 1, 1, 3, 8])))
    donors = [*dict.fromkeys(filter(None, drawn))]
    subgoals = plans.collect(start, donors, graph, rng)
    depot = archive.draw_depot(rng) if rng.random() < 0.7 else None
    delivery = plans.delivery(depot, [*interactions, *donors], graph, rng) if depot else []
    if not subgoals and not delivery:
        return None
    if rest := plans.subgoals_of(plans.thinned(interactions[cut:], graph, rng, doubt=0.5)):
        return Plan(start, [*subgoals, *delivery, *rest, *delivery])
    return Plan(start, [*subgoals, *delivery])
