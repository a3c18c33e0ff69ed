"""When a cron expression next fires."""

from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from topictree.routing.errors import InvalidInput

# cron's shorthands, which cronsim does not read.
SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}

# Room for every minute and hour to be listed one by one.
LONGEST_EXPRESSION = 500


def next_tick(cron: str, timezone: str, after: datetime) -> datetime:
    """The first tick that is strictly later than `after`, in UTC.

    As in Debian's cron, a tick at a fixed time of day fires once when the clocks go back, and as
    they jump if they skip its time.
    """
    if len(cron) > LONGEST_EXPRESSION:
        raise InvalidInput(f"A cron expression may have at most {LONGEST_EXPRESSION} characters.")
    try:
        ticks = CronSim(
            SHORTHANDS.get(cron.strip().lower(), cron), after.astimezone(_zone(timezone))
        )
    except CronSimError as error:
        raise InvalidInput(
            f"{cron!r} is not a cron expression ({str(error).lower()}). Give minute, hour, day of "
            f"the month, month and day of the week, as in '30 2 * * *', or @daily and the like."
        ) from error
    # cronsim counts in wall-clock time, so in the repeated hour of autumn it offers a tick of the
    # first pass, which is already over.
    for tick in ticks:
        if tick.astimezone(UTC) > after:
            return tick.astimezone(UTC)
    raise InvalidInput(f"The cron expression {cron!r} never fires.")


# Listing them reads hundreds of files.
_zone_names = cache(available_timezones)


def _zone(name: str) -> ZoneInfo:
    # "localtime" is listed on some systems, and would differ from one replica to the next.
    if name == "localtime" or name not in _zone_names():
        raise InvalidInput(
            f"{name[:80]!r} is not a time zone. Give an IANA name, such as Europe/Berlin or UTC."
        )
    return ZoneInfo(name)
