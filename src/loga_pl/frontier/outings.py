"""Choose what the next episode is for."""

from random import Random

from loga_pl.frontier import plans
from loga_pl.frontier.archive import Archive
from loga_pl.frontier.atlas import Atlas
from loga_pl.frontier.plans import Errand, Outing

ODDS = {"lead": 30, "cell": 25, "extend": 15, "merge": 15, "shorten": 15}
DETOUR_CHANCE = 0.3  # that a harvest leaves its trail before the end, and then takes it up again
LAST_MOVES = 30  # of the best trail, from which it may be extended


def draw_outing(archive: Archive, atlas: Atlas, rng: Random) -> Outing:
    best = archive.best
    pressure = min(1, 2 * (1 - archive.slack))
    if best.before and rng.random() < 0.8 * pressure / (1 + archive.polish / 4) ** 2:
        archive.polish += 1  # a new best is mostly waste, and every later outing pays for it
        return plans.shorten(best, atlas, rng)
    (kind,) = rng.choices(list(ODDS), list(ODDS.values()))
    if kind == "lead" and (lead := archive.draw_lead(atlas, rng)):
        at, command = lead
        return Outing(at, [Errand(at.place, at.room, command)])
    if kind in ("lead", "cell") or not best.before:
        return Outing(archive.draw_cell(atlas, rng))
    if rng.random() < archive.slack - 0.2 and (harvest := _harvest(archive, atlas, rng)):
        outing = harvest
    elif kind == "extend":
        outing = Outing(rng.choice([best, rng.choice(best.trail()[-LAST_MOVES:])]))
    else:
        other = archive.draw_prize(best, rng) or archive.draw_cell(atlas, rng)
        if kind == "merge":
            outing = plans.merge(best, other, atlas, rng)
        else:
            outing = plans.shorten(rng.choice([best, other if other.before else best]), atlas, rng)
    if outing.start is best:  # it may have ended its episode, so its last move becomes an errand
        return Outing(best.origin, [*plans.errands_of([best]), *outing.errands])
    return outing


def _harvest(archive: Archive, atlas: Atlas, rng: Random) -> Outing | None:
    """Leave a good trail for rewards that it lacks, or to take what it holds to a depot."""
    end = rng.choice([archive.best, archive.draw_runner_up(rng)])
    deeds = plans.deeds_of(end)
    cut = rng.randrange(len(deeds)) + 1 if deeds and rng.random() < DETOUR_CHANCE else len(deeds)
    start = deeds[cut - 1] if cut < len(deeds) else end
    drawn = (archive.draw_prize(end, rng) for _ in range(rng.choice([0, 1, 1, 3, 8])))
    donors = [*dict.fromkeys(filter(None, drawn))]
    errands = plans.collect(start, donors, atlas, rng)
    depot = archive.draw_depot(rng) if rng.random() < 0.7 else None
    delivery = plans.delivery(depot, [*deeds, *donors], atlas, rng) if depot else []
    if not errands and not delivery:
        return None
    if rest := plans.errands_of(plans.thinned(deeds[cut:], atlas, rng, doubt=0.5)):
        return Outing(start, [*errands, *delivery, *rest, *delivery])
    return Outing(start, [*errands, *delivery])
