"""The reports of models, evaluations, predictions and watches."""
