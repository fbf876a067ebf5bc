"""Plain words for each term, shown as help beside it."""

STATUS = "Says how follow-up ended: with the event, or without it."
EVENT = "The thing you are forecasting, such as death, relapse or cancellation."
CENSORED = "Follow-up ended before the event: the record was still event-free when last seen."
CUTOFF = "The day the data was taken. A blank end date means still active on that day."
MEDIAN = "The time by which half have had the event. 'Not reached' if more than half never did."
CLUSTER = (
    "A cluster is a set of training records that the model sees as nearly alike. A group joins "
    "clusters that lie close together."
)
ELAPSED = "Forecasts then count from now, given that the event has not happened yet."
GAUSSIAN = (
    "A Gaussian-process model, after Kim and Pavlovic, in which each feature's effect may change "
    "over time. It suits a few hundred rows. Its bands are approximate 95% credible bands."
)
DRIFT = "Forecasts are less reliable for a population unlike the one that the model learned from."
FEATURES = (
    "Use only what was known at time zero. A value recorded later can give the outcome away and "
    "make the model look better than it is. Tick or untick a column to overrule the screening."
)
GIVEN = f"The column with each record's time already survived, or its start date. {ELAPSED}"
