"""Errors that a user can act on. Each message names the cause and the next step."""


class KernetError(ValueError):
    """Base of every error that is shown to the user without a traceback."""


class FileError(KernetError):
    """A data file cannot be read or written."""


class OutcomeError(KernetError):
    """The times or statuses do not make a survival outcome."""


class FeatureError(KernetError):
    """The features are missing, unusable or unlike those that the model was fitted on."""


class SettingError(KernetError):
    """A parameter or option has a value that it cannot take."""


class TrainingError(KernetError):
    """Fitting could not finish."""


class NotComputable(KernetError):
    """A statistic is undefined for these rows."""


class ModelFileError(KernetError):
    """A model file is damaged, foreign or from a newer release."""


class Cancelled(KernetError):
    """The progress callback asked to stop."""
