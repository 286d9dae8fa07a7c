from .page import write_study as write_study
