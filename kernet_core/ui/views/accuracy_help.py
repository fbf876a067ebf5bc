"""Plain words for the terms on the Accuracy and Validation pages."""

STANDARD = (
    "**AUC**: how well those with the event by the horizon are told from the rest. "
    "**Uno's and Harrell's C**: how often the earlier event had the higher risk. For all three, "
    "0.5 is chance and 1 is perfect.\n\n"
    "**Scaled Brier**: the share of squared error saved over giving everyone the same risk.\n\n"
    "**Observed / expected**: above 1, the risks are too low. **Calibration slope**: under 1, "
    "they are too extreme. **ICI**: their mean error, so 0.03 is 3 points.\n\n"
    "Small figures are 95% intervals."
)
KEY = (
    "Higher is better for AUC, C and scaled Brier. Observed / expected and the slope are best at "
    "1, and ICI at 0."
)
OVERALL = (
    "**Concordance**: how often the earlier event had the higher risk by then; 0.5 is chance. "
    "**Integrated Brier score**: the mean squared error of the risks over time; lower is better. "
    "The verdict compares models by these two. **D-calibration p**: a small value shows a flaw, "
    "and a large one proves little."
)
DIFFERENCES = (
    "Both are scored on the same resampled rows. An interval that spans 0 is a tie. Above 0 "
    "favours the first model, except for ICI and the integrated Brier score."
)
SUBGROUPS = "A measurement is cut into fifths. Subgroups of under five people are left out."
COMPARE = (
    "A column with an existing score, or a risk from 0 to 1. A risk is judged at the horizon that "
    "suits it best, so include its own."
)
CAUSE = "Each cause is scored in turn. Someone who had another is known not to have had this one."
CALIBRATION = (
    "On the dashed line, forecasts come true. Above it the risks are too low. The points are rows "
    "grouped by the first model's forecast. The band and the whiskers are 95% intervals."
)
DECISION = (
    "Net benefit is the events that you would reach per person, less a charge for each needless "
    "action. A threshold of 10% says that one event is worth nine of those. A model helps where "
    "its line is above both dashed ones."
)
D_CALIBRATION = "If the curves are right, events of any kind fall evenly over the ten bars."
BRIER = "The mean squared error of the forecast at each time. Lower is better."
AUC = "How well those with the event by each time are told from the rest. 0.5 is chance."
CAPTURE = (
    "If you acted on the rows with the highest forecast risk, the share of events you would reach."
)
IMPORTANCE = (
    "How much worse the forecasts get when a column is shuffled. It shows what the model uses, "
    "not what causes the event. Related columns share their credit."
)
HAZARD_RATIOS = (
    "Above 1, the event comes at a higher rate, with the other features held equal. A "
    "measurement's quartiles are set against its median. A light penalty pulls the ratios toward "
    "1. A small proportional hazards p says that the effect changes over time."
)
