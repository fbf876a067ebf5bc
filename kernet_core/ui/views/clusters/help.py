"""Plain words for the Clusters page's terms, shown as help beside them."""

ROWS = (
    "Out of sample, each row is placed by a model that never saw it, so the results are what to "
    "expect in new data. On training rows the groups look further apart than they are."
)
LINKAGE = (
    "How clusters are joined into groups. Settling moves the edges of Ward's groups to where they "
    "recur best. Ward's alone keeps clusters whole. The paper's complete linkage ignores size, and "
    "can leave tiny groups."
)
GIVEN = (
    "People enter late, so few are at risk at first. Curves and estimates can start later, from "
    "those still event-free then. Times are still counted from zero."
)
CAUSE = "The outcome that the tables and curves are about. The groups and their order stay."
CURVES = (
    "Kaplan-Meier estimates of the share still event-free, with 95% bands. A diamond marks the "
    "median. A curve fades where fewer than 10 are at risk."
)
INCIDENCE = (
    "Aalen-Johansen estimates of the share who have had this event, with 95% bands. Someone who "
    "had a competing event can no longer have it. A curve fades where fewer than 10 are at risk."
)
_SMALL = (
    "A dash means that follow-up ended sooner. 'Too small to read' is under 30 people or 10 "
    "events, and an outlier has under 5 records in the model."
)
OUTCOMES = (
    "Small figures are 95% intervals. The restricted mean is the average event-free time up to "
    f"its horizon. {_SMALL}"
)
RISKS = (
    "Small figures are 95% intervals. Time lost is the average time, up to its horizon, that "
    f"comes after an event of this cause. {_SMALL}"
)
FATES = "At any time, the bands' heights are the shares with each outcome. They add up to 100%."
DASHED = "The members' average forecast, or the clusters' fine-tuned curves. Neither has a band."
P_VALUE = "The test that the curves differ. Only out-of-sample rows from time zero have one."
HEATMAP = (
    "Each cell is the share of a column's members with that value. Features that differ most "
    "come first. These are associations, not causes."
)
STANDARDISED = (
    "A difference in units of the pooled standard deviation: 0.2 is small, 0.5 is medium and 0.8 "
    "is large."
)
RATIOS = (
    "The rate of the event over the reference's, from a Cox model, with 95% intervals. It is an "
    "average over follow-up, which says little where curves cross. A dash means that one side "
    "has no events. With competing events it is the rate among those still free of all of them."
)
RANDOMISED = (
    "Tick this only if chance alone decided each person's value, as in a randomised trial. The "
    "differences can then be read as effects."
)
RULES = (
    "Follow the answers from the left to put a new person in a group, with no computer. A blank "
    "answers no. 'Agree' is the share at that end whom the model puts in the same group."
)
MOVES = (
    "For the rows in each group, where the same person was at their next row, or the event that "
    "came first. Small figures count rows. Rows after which the person was censored are left out."
)
MAP = (
    "Clusters that the model sees as alike lie close together. Area shows the number of rows, "
    "and a cross is an outlier. The axes have no units."
)
DENDROGRAM = "Clusters join from the bottom up. The higher a join, the less alike its two sides."
STABILITY = (
    "Models fitted on other rows are grouped afresh. Overlap is the share of its members that a "
    "group has in common with its best match. The adjusted Rand index is 1 for the same grouping "
    "and 0 for chance."
)
