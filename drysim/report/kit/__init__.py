"""What every report is built from: pages, figures, and tables as text or files."""
