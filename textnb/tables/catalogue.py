"""The names that users give to table models and to the types of columns."""

TABLE_MODELS = ("mixed", "categorical", "gaussian", "aode", "tan")

CATEGORY, NUMBER, TEXT, IGNORE = TYPES = ("category", "number", "text", "ignore")
