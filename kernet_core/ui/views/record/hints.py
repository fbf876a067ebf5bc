"""Plain words for the Record page's terms."""

SIMILAR = (
    "Training records still at risk behind this forecast, each counted by its kernel weight: "
    "1 for an identical record, less for one further away."
)
INTERVAL = (
    "The range is an approximate 95% interval. It covers chance in the counts, and in where the "
    "model places this record. 'Overall' is the whole cohort's risk, from the same time on."
)
BAND = (
    "The shaded area is an approximate 95% uncertainty band. It covers chance in the counts and "
    "in where the model places this record. It is not a range for when the event will happen. "
    "The curve fades where fewer than 10 similar records remain at risk."
)
STACKED = "Each band's height is the chance of that outcome by that time. They add up to 100%."
TIME_LOST = (
    "The time within the horizon that this cause is expected to take: the area under its risk."
)
WHY = (
    "Each bar is how far that value moves the risk, in percentage points, compared with the values "
    "that the cohort has. The bars add up exactly from the cohort's risk to this record's. They "
    "say what the model uses, and not what causes the event."
)
LEDGER = (
    "The forecast is made from these clusters' counts and nothing else. A percentage says how many "
    "of the members have that value. The kernel weight is how near a cluster is, and its share is "
    "weight × number at risk, over the total. The download has every time step, where "
    "hazard = Σ weight × events / Σ weight × at risk."
)
TRAITS = (
    "The record's own values that are most over-represented among the members of its clusters, "
    "each counted by its kernel weight. They say why these records are its evidence, and are no "
    "causes."
)
SHARES = "Shares shift because clusters with a worse outlook run out of people at risk sooner."
NEIGHBOURS = (
    "Nearest in the model's view, in which features count as far as they bear on the outcome. "
    "Each person is listed once, and this record's own person not at all."
)
ALIKE = (
    "For a number, the table gives the similar records' median and quartiles, and the share of "
    "them at least as far from their middle as this record is."
)
COURSE = (
    "Each forecast starts at that visit and uses only that visit's values. Choose a visit at the "
    "top of the page to see its ledger and its reasons."
)
SINCE_VISIT = (
    "How long the person has stayed event-free since this row's values were taken. For their "
    "latest row it runs to their last day of follow-up, so that the forecast is from today."
)
SHADED = "Shaded: approximate 95% uncertainty band."
SIMILAR_PEOPLE = (
    "People in training who were in a like state, each counted by the kernel weight of their "
    "nearest row. A saved model has no rows, and counts a person once in each of their clusters."
)
