"""Tables, figures and exports of any result. Importing this package loads no plotting library."""

from phugoid.report.content import Chart, Headline, Report, Section, Table, Text, figures, percent

__all__ = ["Chart", "Headline", "Report", "Section", "Table", "Text", "figures", "percent"]
