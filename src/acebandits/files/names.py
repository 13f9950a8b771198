"""What people and programs call each kind of column, in files of arms, logs and files of rewards alike.

Names are written as `column_key` gives them.
"""

import json
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import product

# Only brackets that leave the meaning alone are dropped: "Revenue (per visitor)" is not the revenue.
_UNIT_OF_MEASURE = re.compile(r"(?<=.)[(\[](in )?(\W|(?!AVG|STD)[A-Z]{3}|n|all|total|count|m?s|sec|seconds|min)[)\]]$")
# German, French, Spanish, Portuguese, Italian and Dutch.
_TRANSLATIONS = {
    "variant": "variante variação variación",
    "ad_group": "anzeigengruppe groupe_d_annonces grupo_de_anuncios grupo_de_anúncios advertentiegroep",
    "campaign": "kampagne campagne campaña campanha campagna",
    "visitors": "besucher visiteurs visitantes visitatori bezoekers",
    "impressions": "impressionen impresiones impressões impressioni vertoningen",
    "clicks": "klicks clics cliques clic klikken",
    "conversions": "konversionen conversiones conversões conversioni conversies",
    "orders": "bestellungen commandes pedidos ordini bestellingen",
}
_IN_ENGLISH = {name: english for english, names in _TRANSLATIONS.items() for name in names.split()}


@lru_cache(10_000)
def column_key(name: str) -> str:
    """A column's name without case, punctuation or a unit in brackets, and in English if it is a common one.

    >>> column_key("Conv. Rate (%)"), column_key("Klicks")
    ('conv_rate', 'clicks')
    """
    plain = _UNIT_OF_MEASURE.sub("", unicodedata.normalize("NFKC", name))
    key = "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).casefold()))
    return _IN_ENGLISH.get(key, key)


def _joined(*parts: str) -> list[str]:
    """Every name made of one word from each part. A dash is no word."""
    return ["_".join(word for word in words if word != "-") for words in product(*map(str.split, parts))]


_LABEL = "name - id"
_COUNT = "- total unique n num number_of no_of of"
_ASSIGNED = "test experiment experimental exp ab ab_test a_b treatment assigned chosen split"

# In a list of lists, a column from an earlier one wins: a file with a variant and a name has variants for arms.
ARMS = [
    _joined("arm variant variation treatment action option alternative", _LABEL),
    _joined("group test_group bucket condition version", _LABEL),
    ["name", "label", *_joined("headline caption title subject_line creative ad banner item target", _LABEL)],
    _joined("subject email_subject keyword", _LABEL),
    _joined("ad_group adgroup ad_set adset", _LABEL),
    _joined("campaign email_campaign", _LABEL),
]
ARMS[0] += ["label_action", *_joined(_ASSIGNED, "arm variant variation action", _LABEL)]
ARMS[1] += _joined(_ASSIGNED, "group bucket condition version cell", _LABEL)
ARMS[2] += ["ad_title", "ad_headline", "email_name"]
# A column of any name holds the arms if one of its values is among these.
CONTROLS = ["control", "ctrl", "baseline", "original", "treatment", "holdout"]
# In place of an arm, in lower case: the visitors who had none, or a comparison of the others.
NO_ARM = ["(blank)", "(not set)", "difference", "diff", "lift", "uplift", "% change", "% difference", "p-value"]
GOOGLE_ADS = "Impr."  # The column by which its exports are known.
TESTS = _joined("test experiment", _LABEL + " key")
GOALS = _joined("goal metric event conversion_action conversion_goal", _LABEL)
# A segment that holds the others.
EVERYONE = ["total", "overall", "everyone", *_joined("all", "- users visitors sessions traffic devices countries")]
PERIODS = ["date", "day", "week", "month", "hour", "time", "timestamp", "reporting_starts"]
# When a decision was made, and when it converted.
TIMES = [_joined("- decision exposure assignment event", "time timestamp"), ["datetime", "date", "event_date"]]
TIMES[0] += _joined("decided exposed assigned shown created", "at")
REWARD_TIMES = _joined("reward conversion click purchase order", "time timestamp date")
REWARD_TIMES += _joined("rewarded converted clicked purchased ordered", "at on")
UNITS = [
    ["unit", "unit_id", "user_id", "visitor_id"],
    ["userid", "uid", "user", *_joined("customer anonymous distinct user_pseudo subscriber recipient", "id")],
]
# In totals these may name an account or a mailing. Among events, one whose values repeat tells the units apart.
EVENT_UNITS = [*_joined("client device cookie contact person member", "id"), "email", "email_address", "recipient"]
EVENT_UNITS += ["id", "session_id"]
NOT_DATA = {*PERIODS, *UNITS[0], *UNITS[1], "id", "index", "note", "notes", "comment", "comments"}
IDS = ["id", "decision_id"]
PROPENSITIES = ["probability", "prob", "propensity", "propensity_score", "pscore"]
PROPENSITIES += ["action_prob", "action_probability", "logging_probability", "label_probability"]
EVENTS = [*_joined("event", "- name type"), "metric"]
EXPOSURES = _joined("- page ad", "view viewed pageview impression exposure exposed visit shown send")
EXPOSURES += _joined("experiment", "viewed impression exposure started")

# One person's row may count their sessions or views, but not people.
PEOPLE = [*_joined(_COUNT, "visitors users recipients participants"), "sample_size"]
EXPOSED = "trials impressions views pageviews page_views sessions visits sent sends delivered exposures pulls samples"
FREQUENCIES = ["count", "n", "votes", "frequency", "total", "event_count"]
TRIALS = [
    [*PEOPLE, *_joined(_COUNT, EXPOSED + " observations attempts"), "impr", "impression", "emails_sent"],
    FREQUENCIES,
]
FAILURES = [*_joined(_COUNT, "failures losses"), *_joined("not non", "converted clicked conversions converters")]
SDS = ["sd", "std", "stdev", "stddev", "std_dev", "st_dev", "standard_deviation", "sigma", "variance"]
PER_VISITOR = ["revenue_per_visitor", "revenue_per_user", "revenue_per_session", "revenue_visitor", "rpv", "arpu"]
RATES = ["rate", "conversion_rate", "conv_rate", "success_rate", "click_rate", "click_through_rate"]
RATES += ["open_rate", "ctr", "cvr", "cr", "probability", "p"]
SUCCESSES = "successes conversions clicks purchases orders signups sign_ups opens wins transactions"
SUCCESS = ["success", "conversion", "click", "purchase"]
# These say whether one person did something.
FLAGS = _joined("- is has", "converted clicked purchased opened") + _joined(
    "is has did", " ".join([*SUCCESS, "convert"])
)
METRICS = {
    "successes": [*_joined(_COUNT, SUCCESSES), *_joined("- total of", " ".join(SUCCESS)), *FLAGS, "link_clicks"],
    "revenue": [*_joined(_COUNT, "revenue"), *PER_VISITOR],
    "mean": ["mean", "means", "average", "avg", "mu", "mean_reward", "average_reward", *RATES],
    "reward": ["reward", "rewards", "outcome", "rating", "stars", "score", "value", "payoff"],
}
KINDS = {name: kind for kind, usual in METRICS.items() for name in usual}
# Names such as "Website purchases" and "Ad impressions", but not "Cost per click".
_ENDING = r"(?!(.*_)?(per|cost|avg|average|mean)_).+_({})"
_OTHER_SUCCESSES = re.compile(
    _ENDING.format("|".join([*SUCCESSES.split(), *SUCCESS, "leads", "installs", "converters", "placed_order"]))
    + "|results|key_events|leads|installs|converters"
)
_OTHER_TRIALS = re.compile(_ENDING.format("|".join(f"{EXPOSED} visitors users recipients deliveries".split())))
# In a log with no other results, these are results of which less is better.
COSTS = ["cost", "loss", "label_cost"]
VOTES = [{"unfunny": 1.0, "somewhat_funny": 2.0, "funny": 3.0}, {"false": 0.0, "true": 1.0}, {"no": 0.0, "yes": 1.0}]

# Where a log is expected, these come before the other usual names. The first of each is that of our own exports.
LOGGED_ARMS = [["arm"], [*_joined("arm action variant variation", _LABEL), "treatment", "item_id"]]
LOGGED_ARMS[1] += ["chosen_arm", "chosen_action"]
LOGGED_REWARDS = [["reward"], ["click", "clicked", "conversion", "converted", "outcome", "success", "revenue"]]
# Followed by an arm's name. The cell is blank if the arm was unavailable, and 0 if the policy passed it over.
ARM_PREFIX = "probability:"
CONTEXT_PREFIX = "context:"


def ends_in_successes(column: str) -> bool:
    return "%" not in column and bool(_OTHER_SUCCESSES.fullmatch(column_key(column)))


def ends_in_trials(column: str) -> bool:
    return bool(_OTHER_TRIALS.fullmatch(column_key(column)))


def choices(option: str, values: Iterable[str]) -> str:
    """Every way to settle a doubt, each ready to copy.

    >>> choices("metric", ["clicks", "orders"])
    '`metric="clicks"` or `metric="orders"`'
    """
    ways = [f"`{option}={json.dumps(value, ensure_ascii=False)}`" for value in values]
    return " or ".join([*ways[:20], "another"] if len(ways) > 20 else ways) or f"`{option}=`"


def export_header(arms: Iterable[str], features: Iterable[str] = ()) -> list[str]:
    """The first row of the log that an experiment exports."""
    own = [ARM_PREFIX + arm for arm in arms] + [CONTEXT_PREFIX + feature for feature in features]
    return ["id", "time", "arm", "probability", "reward", "unit", *own]


def after_prefix(prefix: str, column: str) -> str:
    """The rest of a name such as "probability:control", or "" if it has another prefix."""
    start, colon, rest = column.partition(":")
    return rest if start.strip().casefold() + colon == prefix.casefold() else ""


def usual_type(column: str, in_log: bool = False) -> type | None:
    """How a column of this name is likely to be read: as float, as str, or not at all."""
    key, texts = column_key(column), [*LOGGED_ARMS, *ARMS[:2], *([IDS, *UNITS] if in_log else [])]
    if key in PROPENSITIES or after_prefix(ARM_PREFIX, column):
        return float if in_log else None
    if any(key in names for names in (KINDS, COSTS, *TRIALS)):
        return float
    return str if any(key in names for names in texts) else None
