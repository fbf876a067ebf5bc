"""How good forecasts are: each measure with every row's influence on it."""
