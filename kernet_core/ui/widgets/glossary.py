"""Plain words for each term, shown as help beside it."""

TIME = "How long each record was followed. With several columns, the first that is filled counts."
STATUS = "Says how follow-up ended: with the event, or without it."
EVENT = "The thing you are forecasting, such as death, relapse or cancellation."
CENSORED = "Follow-up ended before the event: the record was still event-free when last seen."
ID = "Repeats with one outcome count once. Others stay on one side of every split."
CUTOFF = "The day the data was taken. A blank end date means still active on that day."
MEDIAN = "The time by which half have had the event. 'Not reached' if more than half never did."
HELD_OUT = (
    "Held-out rows took no part in fitting or tuning, so they show what to expect in new data. "
    "Training rows make the groups look further apart than they are."
)
CLUSTER = (
    "A cluster is a set of training records that the model sees as nearly alike. A group joins "
    "clusters that lie close together."
)
LINKAGE = (
    "Size-aware merging (Ward) gives groups of useful size. The paper's complete linkage ignores "
    "size, and can leave groups of one person."
)
CURVES = (
    "Kaplan-Meier estimates of the share still event-free, with 95% exponential Greenwood bands. "
    "A diamond marks the median. A curve fades where fewer than 10 remain at risk. In the table, "
    "the three numbers at each time add up to everyone."
)
GROUP_TABLE = (
    "Small figures are 95% intervals. The restricted mean is the average event-free time up to "
    "its horizon. A dash means that follow-up ended sooner. 'Too small to read' is under 30 people "
    "or 10 events, and an outlier has under 5 training records."
)
HEATMAP = (
    "Each cell is the share of a column's members with that value. Features that differ most "
    "come first. These are associations, not causes."
)
STANDARDISED = (
    "A difference in units of the pooled standard deviation: 0.2 is small, 0.5 is medium and 0.8 "
    "is large."
)
MAP = (
    "Clusters that the model sees as alike lie close together. Area shows training records, and "
    "a cross is an outlier. The axes have no units."
)
DENDROGRAM = "Clusters join from the bottom up. The higher a join, the less alike its two sides."
STABILITY = (
    "The model is refitted five times, each with a new seed and without a fifth of the training "
    "rows. Overlap is the share of held-out members that a group has in common with its best "
    "match. The adjusted Rand index is 1 for the same grouping and 0 for chance."
)
SIMILAR = (
    "Training records still at risk behind this forecast, each counted by its kernel weight: "
    "1 for an identical record, less for one further away."
)
BAND = (
    "The shaded area is an approximate 95% uncertainty band. It covers chance in the counts and "
    "in where the model places this record. It is not a range for when the event will happen. "
    "The curve fades where fewer than 10 similar records remain at risk."
)
LEDGER = (
    "The kernel weight is how near a cluster is. Its share is weight × people at risk, over the "
    "total: a large cluster further off can count for more than a near, small one. The population "
    "prior is two pseudo-records at the average hazard. The download has every time step, where "
    "hazard = Σ weight × events / Σ weight × at risk."
)
TRAITS = (
    "The record's own values that are most over-represented among the members of its clusters, "
    "each counted by its kernel weight. They say why these records are its evidence, and are no "
    "causes."
)
SHARES = "Shares shift because clusters with a worse outlook run out of people at risk sooner."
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
DASHED = "The members' average forecast, or the clusters' fine-tuned curves. Neither has a band."
FEATURES = (
    "Use only what was known at time zero. A value recorded later can give the outcome away and "
    "make the model look better than it is. Tick or untick a column to overrule the screening."
)
LIKES = "Nearest in the model's view, in which features count as far as they bear on the outcome."
ALIKE = (
    "For a number, the table gives the similar records' median and quartiles, and the share of "
    "them at least as far from their middle as this record is."
)
GIVEN = f"The column with each record's time already survived, or its start date. {ELAPSED}"
