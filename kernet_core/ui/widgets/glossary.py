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
CURVES = (
    "Kaplan-Meier estimates of the share still event-free, with 95% exponential Greenwood bands. "
    "A diamond marks the median. A curve fades where fewer than 10 remain at risk. In the table, "
    "the three numbers at each time add up to everyone."
)
ELAPSED = "Forecasts then count from now, given that the event has not happened yet."
SCORES = (
    "**Concordance**: how often the record with the earlier event was given the worse outlook; "
    "0.5 is chance. **Brier score**: the mean squared error of the probabilities; lower is better. "
    "**AUC**: how well those with the event by each time are told from the rest. "
    "**D-calibration p**: under 0.05, the probabilities are measurably off. "
    "Small figures are 95% bootstrap intervals."
)
DIFFERENCES = (
    "Both models are scored on the same resampled rows. An interval that spans 0 is a tie."
)
CALIBRATION = (
    "Rows are grouped by forecast risk. Points on the dashed line mean that forecasts come true."
)
D_CALIBRATION = "If the curves are right, events fall evenly over the ten bars."
BRIER = "The mean squared error of the forecast at each time. Lower is better."
AUC = "How well those with the event by each time are told from the rest. 0.5 is chance."
CAPTURE = (
    "If you acted on the rows with the highest forecast risk, the share of events you would reach."
)
IMPORTANCE = (
    "How much worse the held-out forecasts get when a column is shuffled. It shows what the model "
    "uses, not what causes the event. Related columns share their credit."
)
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
