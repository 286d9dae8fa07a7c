from .page import curves_figure as curves_figure
